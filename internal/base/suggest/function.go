package suggest

import (
	"slices"
	"strings"
)

// Function is Closest for names of the form module.function. Each part must be near by its own length, or a long
// function name would make pip.installed pass for a typo of pkg.installed.
func Function(name string, known []string) (string, bool) {
	module, function, _ := strings.Cut(name, ".")
	return Closest(name, slices.DeleteFunc(slices.Clone(known), func(candidate string) bool {
		itsModule, itsFunction, _ := strings.Cut(candidate, ".")
		_, moduleNear := Closest(module, []string{itsModule})
		_, functionNear := Closest(function, []string{itsFunction})
		return !moduleNear || !functionNear
	}))
}
