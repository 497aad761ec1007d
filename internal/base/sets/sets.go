// Package sets treats short slices as sets. It never changes its arguments.
package sets

import (
	"cmp"
	"slices"
)

// Union returns the items of all lists, sorted and each once. It is nil if there are none.
func Union[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Without returns the items that are not unwanted, in their order.
func Without[T comparable](items []T, unwanted ...T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(unwanted, item) })
}
