// Package doc describes the state functions, from the same structs that decode their arguments.
package doc

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/modules"
	"kmaster/minion/state"
)

// Function is the description of one state function.
type Function struct {
	Name        string     `json:"name"`
	Summary     string     `json:"summary"`
	Reacts      bool       `json:"reacts"` // to watch and listen
	Staged      bool       `json:"staged"` // it works under --root
	Arguments   []Argument `json:"arguments"`
	Unsupported []string   `json:"unsupported"`
	NoEffect    []NoEffect `json:"no_effect"`
}

// NoEffect is arguments of Salt's that are accepted, and cannot change the outcome for the same reason.
type NoEffect struct {
	Arguments []string `json:"arguments"`
	Reason    string   `json:"reason"`
}

// Argument is the description of one argument.
type Argument struct {
	Name     string   `json:"name"`
	Aliases  []string `json:"aliases"`
	Required bool     `json:"required"`
	Default  string   `json:"default"` // empty for none, False or 0
	Doc      string   `json:"doc"`
}

// Functions describes every state function, by name.
func Functions() []Function {
	catalog := modules.Catalog()
	var functions []Function
	for _, name := range slices.Sorted(maps.Keys(catalog)) {
		definition := catalog[name]
		defaults := definition.New()
		_, reacts := defaults.(state.Reactor)
		functions = append(functions, Function{
			name, definition.Summary, reacts, definition.Reach != state.System, describe(defaults),
			describeUnsupported(definition.Unsupported), describeNoEffect(definition.NoEffect),
		})
	}
	return functions
}

// everyState describes what all functions share, as if it were one.
func everyState() Function {
	common := engine.CommonArguments()
	return Function{
		Summary: "Every state takes " + strings.Join(common.Keywords, ", ") + ", and these:", Arguments: describe(common.Arguments),
		Unsupported: describeUnsupported(common.Unsupported), NoEffect: describeNoEffect(common.NoEffect),
	}
}

func describeUnsupported(entries []string) []string {
	described := []string{}
	for _, entry := range entries {
		argument, accepted, hasValue := strings.Cut(entry, "=")
		if hasValue {
			argument += " (other than " + accepted + ")"
		}
		described = append(described, argument)
	}
	return described
}

func describeNoEffect(reasons map[string]string) []NoEffect {
	groups := []NoEffect{}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		at := slices.IndexFunc(groups, func(group NoEffect) bool { return group.Reason == reasons[name] })
		if at < 0 {
			at, groups = len(groups), append(groups, NoEffect{Reason: reasons[name]})
		}
		groups[at].Arguments = append(groups[at].Arguments, name)
	}
	return groups
}

func describe(defaults any) []Argument {
	args := []Argument{}
	for _, a := range arguments.Of(defaults) {
		args = append(args, Argument{a.Name, a.Aliases, a.Required, defaultText(a.Default(defaults)), a.Doc})
	}
	return args
}

func defaultText(v any) string {
	if v == nil || reflect.ValueOf(v).IsZero() {
		return ""
	}
	switch v := v.(type) {
	case bool, int, float64, string:
		return value.Str(v)
	case []string:
		return strings.Join(v, ", ")
	case time.Duration:
		return fmt.Sprint(v.Seconds())
	case state.Mode:
		return state.Octal(v.Bits)
	}
	return "" // a type of the function's own, whose doc tag gives the default
}

// title is an argument's name with its aliases.
func (a Argument) title() string { return strings.Join(append([]string{a.Name}, a.Aliases...), ", ") }

// meaning is an argument's doc with whether it must be given.
func (a Argument) meaning() string {
	switch {
	case a.Required:
		return a.Doc + " Required."
	case a.Default != "":
		return a.Doc + " Default: " + a.Default + "."
	}
	return a.Doc
}

// intro is a function's summary with its traits.
func (f Function) intro() string {
	text := f.Summary
	if f.Reacts {
		text += " Reacts to watch and listen."
	}
	if !f.Staged {
		text += " Skipped on a staged node."
	}
	return text
}
