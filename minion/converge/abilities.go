package converge

import (
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/calls"
	"kmaster/minion/host"
	"kmaster/minion/modules"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// Abilities returns what this version's nodes can do.
func Abilities() preview.Abilities {
	return abilities{calls.New(host.Blank(), calls.Run{}), modules.Catalog()}
}

type abilities struct {
	calls   *calls.Node
	catalog map[string]*state.Definition
}

func (a abilities) HasState(function string) bool { return a.catalog[function] != nil }

func (a abilities) Answers(function string) bool {
	has, err := a.calls.Has(function)
	return has && err == nil
}

func (a abilities) TakesText(module, name string) bool {
	for _, definition := range a.catalog {
		if !strings.HasPrefix(definition.Name, module+".") {
			continue
		}
		function := definition.New()
		for _, argument := range arguments.Of(function) {
			if argument.Name != name && !slices.Contains(argument.Aliases, name) {
				continue
			}
			switch argument.Default(function).(type) {
			case string, *string, []string, nil:
				return true
			}
		}
	}
	return false
}
