package workflow

import (
	"errors"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

var functionDefinition = Definition{
	Name: "salt.function", Summary: "Calls the execution function that is its name on nodes, as `kmaster call` does.",
	new:      func() builder { return &saltFunction{targeting: targeting{Expect: true}} },
	Refused:  merged(refusedOnNodes, map[string]string{"fail_function": "it would run on the master; let the function itself fail, or apply a state"}),
	NoEffect: noEffectOnNodes,
}

type saltFunction struct {
	targeting
	Arg   value.Value `arg:"arg" doc:"The function's positional arguments. An entry such as key=value is a named one."`
	Kwarg *value.Dict `arg:"kwarg" doc:"Its named arguments."`
}

// needless says why a function that keeps a Salt minion's copies current has nothing to do, or else is "".
func needless(function string) string {
	switch {
	case strings.HasPrefix(function, "saltutil.sync_"), function == "saltutil.clear_cache":
		return "a node takes all that it needs from the tree of each job"
	case strings.HasPrefix(function, "saltutil.refresh_"), function == "saltutil.pillar_refresh", function == "sys.reload_modules":
		return "a node gets its grains and its pillar afresh for each job"
	}
	return ""
}

var (
	appliesStates = []string{"state.apply", "state.sls", "state.highstate"}
	runsOnMaster  = []string{"saltutil.runner", "saltutil.wheel", "saltutil.cmd", "state.orchestrate", "state.orch"}
)

func (f *saltFunction) build(c *compiler, step *Step) error {
	nodes, nodesErr := f.nodes(c)
	call, err := f.call(step.Name)
	switch {
	case err != nil:
	case needless(call.Function) != "":
		step.Outcome = &Outcome{Comment: "Nothing to do: " + needless(call.Function)}
	case slices.Contains(runsOnMaster, call.Function):
		err = &arguments.Error{Name: "name", Err: diag.Errorf(diag.UnsupportedFunction, call.Function,
			"%s is not supported, as there are no runners; write the work as steps of this workflow", call.Function)}
	case slices.Contains(appliesStates, call.Function):
		step.Nodes = nodes
		step.Apply, err = f.apply(c, call)
	default:
		step.Nodes, step.Call = nodes, call
		err = errors.Join(c.checkPublic("arg", f.Arg), c.checkPublic("kwarg", f.Kwarg), c.unescapeCall(call))
	}
	return errors.Join(nodesErr, err)
}

// call sorts the arguments as a Salt minion does.
func (f *saltFunction) call(function string) (*Call, error) {
	call := &Call{Function: function, Kwargs: value.NewDict()}
	given, isList := value.AsSequence(f.Arg)
	if text, isText := value.AsString(f.Arg); isText {
		given, _ = value.AsSequence(value.Strings(strings.Fields(text)))
		if len(given) > 1 && strings.HasPrefix(function, "cmd.") { // its first word alone would run
			return nil, arguments.Invalid("arg", "Salt would split this text into an argument for each word; write it as a list")
		}
	} else if !isList && f.Arg != nil {
		return nil, arguments.Invalid("arg", "want a list, got a value of type %s", value.TypeName(f.Arg))
	}
	for _, v := range given {
		text, _ := v.(string)
		if _, named := arguments.FromWords([]string{text}); named.Len() > 0 {
			call.Kwargs.Update(named)
		} else {
			call.Args = append(call.Args, v)
		}
	}
	call.Kwargs.Update(f.Kwarg)
	return call, nil
}

// stateCall is the arguments of state.apply, state.sls and state.highstate.
type stateCall struct {
	Mods   []string    `arg:"mods"`
	Test   bool        `arg:"test"`
	Pillar *value.Dict `arg:"pillar"`
}

// apply makes a call that applies states an apply, so that it has the safeguards, the pillar and the report of one.
func (f *saltFunction) apply(c *compiler, call *Call) (*Apply, error) {
	where := "arg"
	if f.Kwarg.Len() > 0 {
		where = "kwarg"
	}
	order := map[string][]string{"state.apply": {"mods"}, "state.sls": {"mods", "test"}, "state.highstate": {"test"}}[call.Function]
	if len(call.Args) > len(order) {
		return nil, arguments.Invalid("arg", "%s takes only %s by position; put commas between SLS names", call.Function, strings.Join(order, " and "))
	}
	for i, v := range call.Args {
		if call.Kwargs.Has(order[i]) {
			return nil, arguments.Invalid("arg", "%s is given twice", order[i])
		}
		call.Kwargs.Set(order[i], v)
	}
	named, err := c.unescapeArguments(call.Kwargs)
	if err != nil {
		return nil, inArgument(where, err)
	}
	var asked stateCall
	rest, err := arguments.Decode(&asked, named)
	for key, v := range rest.All() {
		name := value.Str(key)
		if listed, refusal := refuse(refusedInApply, name, v); listed {
			err = errors.Join(err, refusal)
		} else if noEffectInApply[name] == "" {
			err = errors.Join(err, arguments.Unsupported(name, "a workflow does not support this argument of %s", call.Function))
		}
	}
	apply := &Apply{SLS: splitCommas(asked.Mods), DryRun: asked.Test}
	switch {
	case err != nil:
		return nil, &arguments.Error{Name: where, Err: err}
	case len(apply.SLS) == 0 && (call.Function == "state.sls" || call.Kwargs.Has("mods")):
		return nil, arguments.Invalid(where, "name the SLS files that %s is to apply", call.Function)
	case len(apply.SLS) > 0 && call.Function == "state.highstate":
		return nil, arguments.Invalid(where, "state.highstate takes no mods; use state.apply")
	}
	apply.Set, err = c.assignments(where, asked.Pillar)
	return apply, errors.Join(err, c.checkPublic(where, value.Strings(apply.SLS)), c.checkSLS("arg", apply.SLS))
}
