package preview

import (
	"slices"
	"strings"
	"sync"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/calls"
	"kmaster/minion/host"
	"kmaster/minion/modules"
	"kmaster/minion/state"
)

// catalog is the state functions of a preview.
var catalog = sync.OnceValue(func() state.Catalog { return modules.Catalog() })

var blankNode = sync.OnceValue(func() *calls.Node { return calls.New(host.Blank(), calls.Run{}) })

// HasState reports whether a node has a state function, such as file.managed.
func HasState(function string) bool { return catalog()[function] != nil }

// Answers reports whether a node has a template function that asks about the host, such as user.info.
func Answers(function string) bool {
	has, err := blankNode().Has(function)
	return has && err == nil
}

// TakesText reports whether a state function of a module would use an argument's value as text.
func TakesText(module, name string) bool {
	for _, definition := range catalog() {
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
