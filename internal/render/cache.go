package render

import "sync"

// cacheBudget bounds the source text whose parsed forms are kept. They take about fifteen times as much.
const cacheBudget = 4 << 20

// Cache keeps the parsed templates and YAML of one tree. It is safe for concurrent use, and nil keeps nothing.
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
