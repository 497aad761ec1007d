package render

import (
	"sync"

	"kmaster/internal/saltyaml"
	"kmaster/internal/tree"
)

// cacheBudget bounds the source text whose parsed forms are kept. They take about fifteen times as much.
const cacheBudget = 4 << 20

// Cache keeps the parsed templates and YAML of one tree, whose files must not change while it is in use.
// It is safe for concurrent use, and nil keeps nothing.
type Cache struct {
	mu      sync.RWMutex
	entries map[any]any
	size    int
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{entries: map[any]any{}} }

// Memo returns what compute gave for key, which is of a type private to the caller. The result is shared, so it
// must never change. size is that of the text it is made from. Errors are not kept.
func Memo[T any](c *Cache, key any, size int, compute func() (T, error)) (T, error) {
	if c == nil {
		return compute()
	}
	c.mu.RLock()
	kept, ok := c.entries[key]
	c.mu.RUnlock()
	if ok {
		return kept.(T), nil
	}
	result, err := compute()
	if err != nil {
		return result, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Text that differs on every node would otherwise grow with the fleet.
	if c.size += size; c.size > cacheBudget {
		clear(c.entries)
		c.size = size
	}
	c.entries[key] = result
	return result, nil
}

// FileKey tells the files of a tree apart, for use within a Memo key.
type FileKey struct{ origin, path, hash string }

// KeyOf returns the key of a file.
func KeyOf(file tree.File) FileKey { return FileKey{file.Origin, file.Path, file.Hash} }

type (
	textKey     FileKey
	templateKey struct{ origin, text string }
)

func (c *Cache) text(file tree.File) (string, error) {
	return Memo(c, textKey(KeyOf(file)), int(file.Size)/8, file.Text)
}

type parseKey struct {
	text, format     string
	ordered, secrets bool
}

func (c *Cache) yaml(origin, text string, opts saltyaml.Options) (saltyaml.Node, error) {
	return c.node(parseKey{text, "yaml", opts.Ordered, opts.Secrets}, opts.Sensitive, func() (saltyaml.Node, error) {
		return saltyaml.Parse(origin, []byte(text), opts)
	})
}

func (c *Cache) node(key parseKey, sensitive bool, parse func() (saltyaml.Node, error)) (saltyaml.Node, error) {
	if sensitive {
		return parse()
	}
	return Memo(c, key, len(key.text), parse)
}
