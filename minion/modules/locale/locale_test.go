package locale_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestSystem(t *testing.T) {
	statetest.Edits(t, statetest.Staged, "etc/default/locale", map[string]statetest.Edit{
		"changed":    {SLS: "de_DE.UTF-8: {locale.system: []}", Before: "# c\nLANG=C\nLC_TIME=C\n", After: "# c\nLANG=de_DE.UTF-8\nLC_TIME=C\n"},
		"quoted":     {SLS: "x: {locale.system: [name: C.UTF-8]}", Before: "LANG=\"C.UTF-8\"\n"},
		"not a name": {SLS: "x: {locale.system: [name: 'C; id']}", Refusal: "not the name of a locale"},
	})
}
