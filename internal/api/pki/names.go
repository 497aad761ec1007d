package pki

import (
	"fmt"

	"kmaster/internal/base/hostname"
	"kmaster/internal/base/sets"
)

const maxExtraNames = 100

// ExtraNames cleans the names that a state adds to a certificate, if its policy allows any.
func ExtraNames(policy string, allowed bool, names []string) ([]string, error) {
	switch {
	case len(names) > 0 && !allowed:
		return nil, fmt.Errorf("the policy %s allows no extra names: list them in the policy, or give it extra_names: true", policy)
	case len(names) > maxExtraNames:
		return nil, fmt.Errorf("past the limit of %d extra names in a certificate", maxExtraNames)
	}
	clean := make([]string, len(names))
	for i, name := range names {
		var err error
		if clean[i], err = hostname.Clean(name); err != nil {
			return nil, err
		}
	}
	return sets.Union(clean), nil
}
