package modules

import (
	"testing"

	"kmaster/internal/salt/funcs"
)

func TestNoFunctionIsRegisteredTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, d := range hostFunctions() {
		for _, name := range append([]string{d.Name}, d.Aliases...) {
			if seen[name] || funcs.PureFunctions().Has(name) {
				t.Errorf("%s is registered twice", name)
			}
			seen[name] = true
		}
	}
}
