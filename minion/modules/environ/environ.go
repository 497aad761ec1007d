package environ

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

var onlyOnWindows = map[string]string{"permanent": "Salt heeds it only on Windows."}

// Definitions lists the environ states.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "environ.setenv", Summary: "Sets variables for the programs that the rest of this run starts. The node stays as it is, so it reports no change.",
		New: func() state.Function { return &setenv{} }, Reach: state.Files, NoEffect: onlyOnWindows,
		Traits: state.Traits{Subject: state.Nothing, Kind: state.Supplies, Writing: state.NoText, PrivateText: true},
	}}
}

type setenv struct {
	Name  string      `arg:"name" doc:"The variable, unless value is a mapping."`
	Value value.Value `arg:"value,required" doc:"Its text, False to empty it, or a mapping of variables to those."`
	options
}

type options struct {
	FalseUnsets  bool `arg:"false_unsets" doc:"False and clear_all remove a variable, rather than empty it."`
	ClearAll     bool `arg:"clear_all" doc:"Treat every other variable as if it were given False."`
	UpdateMinion bool `arg:"update_minion" doc:"The variables last for this run all the same, and the comment says so."`
}

func (s *setenv) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	wanted, isMapping := s.Value.(*value.Dict)
	if !isMapping {
		wanted = value.NewDict(s.Name, s.Value)
	}
	if _, err := s.set(env, wanted); err != nil {
		return state.Plan{}, &arguments.Error{Name: "value", Err: err}
	}
	return state.Plan{Comment: "The rest of this run has these variables"}, nil
}

// set changes the run's variables, and returns what each that it has touched now is.
func (o options) set(env *state.Env, wanted *value.Dict) (*value.Dict, error) {
	variables, all, result := env.Host.Environ(), value.NewDict(), value.NewDict()
	for _, variable := range variables {
		if name, _, _ := strings.Cut(variable, "="); o.ClearAll && name != "" {
			all.Set(name, false)
		}
	}
	all.Update(wanted)
	for key, v := range all.All() {
		name := value.Str(key)
		text, isText := value.AsString(v)
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00"):
			return nil, errors.New("the name of a variable cannot be empty, or hold = or a NUL")
		case !isText && v != false:
			return nil, fmt.Errorf("want a text or False for %.80s, got a value of type %s; put it in quotes", name, value.TypeName(v))
		case strings.Contains(text, "\x00"):
			return nil, fmt.Errorf("the value of %.80s holds a NUL", name)
		}
		variables = slices.DeleteFunc(variables, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
		result.Set(name, nil)
		if isText || !o.FalseUnsets {
			variables = append(variables, name+"="+text)
			result.Set(name, text)
		}
	}
	env.Host.SetEnviron(variables)
	if o.UpdateMinion {
		env.Note("Later jobs do not get them, in spite of update_minion")
	}
	return result, nil
}
