package render

import (
	"context"
	"sync"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
)

const (
	// cacheSize bounds the bytes that a cache keeps.
	cacheSize = 60 << 20
	// A parsed form takes about this many times its text. Only a meter tells when it takes far more.
	parsedFactor = 15
	// The nodes of a parsed value take this many times the value.
	nodeFactor = 2
	// Reading a file, and stamping its ciphertexts, takes this many times its size.
	readFactor = 6
)

// Cache keeps the parsed templates and YAML of one tree, whose files must not change while it is in use.
// It is safe for concurrent use, and nil keeps nothing.
type Cache struct {
	*sharedCache
	meter *budget.Meter
}

type sharedCache struct {
	mu      sync.RWMutex
	entries map[any]any
	size    int
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{sharedCache: &sharedCache{entries: map[any]any{}}} }

// For returns the cache as the evaluation of ctx uses it: whatever is read and parsed through it counts on its meter.
func (c *Cache) For(ctx context.Context) *Cache {
	if meter := budget.From(ctx); c != nil && meter != c.meter {
		return &Cache{c.sharedCache, meter}
	}
	return c
}

// Meter returns that of the evaluation which uses the cache, or nil.
func (c *Cache) Meter() *budget.Meter {
	if c == nil {
		return nil
	}
	return c.meter
}

// Memo returns what compute gave for key, which is of a type private to the caller. The result is shared, so it
// must never change. size is that of the text it is made from. Errors are not kept.
func Memo[T any](c *Cache, key any, size int, compute func() (T, error)) (T, error) {
	mark := c.Meter().Mark()
	return memo(c, key, compute, func(T) int { return max(size*parsedFactor, c.meter.Mark()-mark) })
}

func memo[T any](c *Cache, key any, compute func() (T, error), sizeOf func(T) int) (T, error) {
	if c == nil {
		return compute()
	}
	c.mu.RLock()
	known, ok := c.entries[key]
	c.mu.RUnlock()
	if ok {
		return known.(T), nil
	}
	result, err := compute()
	if err != nil {
		return result, err
	}
	size := sizeOf(result)
	if size > cacheSize && c.meter != nil {
		return result, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Text that differs on every node would otherwise grow with the fleet.
	c.size += size
	if c.size > cacheSize {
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
	meter := c.Meter()
	text, err := memo(c, textKey(KeyOf(file)), func() (string, error) {
		defer meter.Rewind(meter.Mark())
		meter.Spend(int(min(file.Size, tree.MaxSourceSize)) * readFactor)
		return file.Text()
	}, func(text string) int { return 2 * len(text) })
	meter.Text(text, len(text))
	return text, err
}

func (c *Cache) template(origin, text string) (*jinja.Template, error) {
	return memo(c, templateKey{origin, text}, func() (*jinja.Template, error) { return jinja.ParseWithin(c.Meter(), origin, text) },
		func(t *jinja.Template) int { return max(len(text)*parsedFactor, t.Size()) })
}

type parseKey struct {
	text, format     string
	ordered, secrets bool
}

func (c *Cache) yaml(origin, text string, opts codec.ParseOptions) (codec.YAMLNode, error) {
	opts.Meter = c.Meter()
	return c.node(parseKey{text, "yaml", opts.Ordered, opts.Secrets}, opts.Sensitive, func() (codec.YAMLNode, error) {
		return codec.ParseYAML(origin, []byte(text), opts)
	})
}

func (c *Cache) node(key parseKey, sensitive bool, parse func() (codec.YAMLNode, error)) (codec.YAMLNode, error) {
	meter, size := c.Meter(), len(key.text)*parsedFactor
	measured := func() (codec.YAMLNode, error) {
		root, err := parse()
		if meter != nil && len(root.Children) > 0 {
			parsed := meter.Measure(root.Value).Structure
			budget.Track(meter, &root.Children[0], parsed*nodeFactor)
			size = max(size, parsed*(nodeFactor+1))
		}
		return root, meter.Shorten(err)
	}
	if sensitive {
		return measured()
	}
	return memo(c, key, measured, func(codec.YAMLNode) int { return size })
}
