package saltext

import (
	"slices"
	"sync"

	"kmaster/internal/salt/jinja/internal/py"
)

var allFilters = sync.OnceValue(Filters)

// Refuses reports whether a filter is one of those that are left out on purpose.
func Refuses(name string) bool {
	working := []py.Table{serialFilters, textFilters, hashFilters, listFilters, dictFilters, networkFilters}
	return allFilters()[name] != nil && !slices.ContainsFunc(working, func(table py.Table) bool { return table[name] != nil })
}
