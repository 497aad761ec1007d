package preview

import (
	"slices"
	"strings"
	"sync"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/funcs"
	"kmaster/minion/modules"
)

// catalog is the state functions of a preview.
var catalog = sync.OnceValue(modules.Catalog)

// HasState reports whether a node has a state function, such as file.managed.
func HasState(function string) bool { return catalog()[function] != nil }

// Answers reports whether a node has a template function that asks about the host, such as user.info.
func Answers(function string) bool {
	d := modules.Functions().Lookup(function)
	return d != nil && d.Effect != funcs.Pure && d.Effect != funcs.ChangesHost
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
