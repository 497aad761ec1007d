package call

import (
	"slices"
	"strings"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
)

// describer is a function that answers from the registry alone.
type describer interface{ describe() value.Value }

type sysDoc struct {
	Topics []value.Value `arg:"*"`
}

func (f *sysDoc) describe() value.Value {
	docs := value.NewDict()
	for _, name := range matching(f.Topics) {
		docs.Set(name, Describe(Functions().Lookup(name)))
	}
	return docs
}

type listFunctions struct {
	Topics []value.Value `arg:"*"`
}

func (f *listFunctions) describe() value.Value { return value.Strings(matching(f.Topics)) }

func matching(topics []value.Value) []string {
	return slices.DeleteFunc(Functions().Names(), func(name string) bool {
		return len(topics) > 0 && !slices.ContainsFunc(topics, func(topic value.Value) bool {
			pattern := value.Str(topic)
			return fnmatch.Match(pattern, name) || strings.HasPrefix(name, strings.TrimSuffix(pattern, ".")+".")
		})
	})
}

// Describe returns a function's signature, and below it what the function does.
func Describe(d *funcs.Definition) string {
	s := d.Signature()
	var parameters, unsupported, noEffect []string
	for at, p := range s.Parameters {
		if at == s.Positional {
			parameters = append(parameters, "*")
		}
		if p.Used() || at < s.Positional {
			parameters = append(parameters, p.Name)
		}
		switch {
		case p.Unsupported && p.Accepts != "":
			unsupported = append(unsupported, p.Name+" (other than "+p.Accepts+")")
		case p.Unsupported:
			unsupported = append(unsupported, p.Name)
		case !p.Used():
			noEffect = append(noEffect, p.Name+" has no effect. "+p.NoEffect)
		}
	}
	star := slices.Index(parameters, "*")
	switch {
	case s.AnyPositional() && star >= 0:
		parameters[star] = "*args"
	case s.AnyPositional():
		parameters = append(parameters, "*args")
	case star >= 0 && star == len(parameters)-1:
		parameters = parameters[:star]
	}
	if s.AnyKeywords() {
		parameters = append(parameters, "**kwargs")
	}
	lines := []string{d.Name + "(" + strings.Join(parameters, ", ") + ")", d.Summary + " " + EffectOf(d)}
	if len(unsupported) > 0 {
		lines = append(lines, "Not supported: "+strings.Join(unsupported, ", ")+".")
	}
	return strings.Join(append(lines, noEffect...), "\n  ")
}

// EffectOf says in a sentence what a function may do to a node.
func EffectOf(d *funcs.Definition) string {
	switch d.Effect {
	case funcs.Pure, funcs.ReadsHost:
		return "It only reads."
	case funcs.RunsCommand:
		return "It runs a command."
	default:
		return "It changes the node."
	}
}
