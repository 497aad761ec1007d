package workflow

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/slot"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

const (
	saltModule = "salt"
	testModule = "test"
)

// Definition describes a function that a step may have.
type Definition struct {
	Name, Summary string
	// Refused has Salt's other arguments, each with the way forward. One written as name=value may have that value.
	Refused map[string]string
	// NoEffect has the arguments that cannot change the outcome, each with the reason.
	NoEffect map[string]string

	new            func() builder
	reacts         bool // a change under watch makes it succeed with changes
	ignoresUnknown bool // as in Salt; what it ignores cannot reach a node
}

// builder is a struct of arguments, which completes a step.
type builder interface {
	build(c *compiler, step *Step) error
}

// Arguments returns the function's struct of arguments, with its defaults.
func (d Definition) Arguments() any { return d.new() }

// Definitions lists the orchestration states. The test states are steps too.
func Definitions() []Definition {
	return []Definition{stateDefinition, functionDefinition, waitDefinition}
}

var definitions = func() map[string]Definition {
	byName := map[string]Definition{}
	for _, d := range append(Definitions(), testDefinitions()...) {
		byName[d.Name] = d
	}
	return byName
}()

// options are the arguments that every step takes, besides its requisites.
type options struct {
	FailHard bool `arg:"failhard" doc:"Start no later step if this one fails."`
	Parallel bool `arg:"parallel" doc:"Later steps need not wait for this one, unless a requisite names it."`
}

func (o *options) build(_ *compiler, step *Step) error {
	step.FailHard, step.Parallel = o.FailHard, o.Parallel
	return nil
}

// EveryStep describes what all steps take, as if it were a function.
func EveryStep() Definition {
	return Definition{
		Name: "Every step", Summary: "Takes name, names, order, " + strings.Join(slices.Concat(requisiteNames, compiled), ", ") + ", and these.",
		new: func() builder { return &options{} }, Refused: refusedEverywhere, NoEffect: noEffectAnywhere,
	}
}

const (
	onlyBase   = "base is the only environment; put the files in this tree, or add their folder with --states"
	runsHere   = "it would run or look on the master; put the guard on a state that the step applies, or use onchanges or onfail"
	onlyStates = "it is for states on a node; remove it"
	noModules  = "A master loads no modules for a tree."
)

// compiled are the arguments that the SLS compiler has carried out.
var compiled = []string{"use", "use_in", "require_in", "watch_in", "onchanges_in", "onfail_in"}

var refusedEverywhere = map[string]string{
	"onlyif": runsHere, "unless": runsHere, "creates": runsHere, "check_cmd": runsHere,
	"runas": onlyStates, "runas_password": onlyStates, "umask": onlyStates,
	"prereq":              "write require on the other step",
	"prereq_in":           "write require on this step",
	"listen":              "write onchanges, with `order: last`",
	"listen_in":           "write onchanges_in",
	"retry=False":         "a step runs at most once; put retry on the states that it applies, or add a second step with onfail",
	"fire_event=False":    "every step sends an event as it starts and as it ends; remove it",
	"onfail_stop=True":    "a failed step always fails the workflow; remove it",
	"reload_pillar=False": "a workflow is rendered once, and each step's nodes get their pillar afresh; remove it",
	"reload_grains=False": "a workflow is rendered once, and each step's nodes collect their grains afresh; remove it",
	"saltenv=base":        onlyBase,
}

var noEffectAnywhere = map[string]string{"reload_modules": noModules, "force_reload_modules": noModules}

// step decodes a state. What is wrong with it is added to c.problems.
func (c *compiler) step(chunk *sls.Chunk) Step {
	step := Step{ID: chunk.ID, SLS: chunk.SLS, Function: chunk.FunctionName(), Name: chunk.Name, Pos: chunk.Pos}
	step.LiteralID = c.spellsOut(chunk.SLS, chunk.ID)
	d, known := definitions[step.Function]
	if !known {
		c.problems = append(c.problems, unknownFunction(chunk))
		return step
	}
	before := len(c.problems)
	function, common := d.new(), &options{}
	rest, err := arguments.Decode(function, chunk.Args)
	c.report(chunk, err)
	rest, err = arguments.Decode(common, rest)
	c.report(chunk, err)
	for key, v := range rest.All() {
		c.checkUndeclared(d, chunk, value.Str(key), v)
	}
	c.checkValues(chunk)
	if len(c.problems) == before {
		c.report(chunk, errors.Join(common.build(c, &step), function.build(c, &step)))
	}
	if len(c.problems) == before && c.CheckStep != nil {
		c.report(chunk, c.CheckStep(&step))
	}
	return step
}

// spellsOut reports whether the source of an SLS has a text as it stands.
func (c *compiler) spellsOut(name, text string) bool {
	source, read := c.sources[name]
	if !read {
		if file, err := c.renderer.FindSLS(name); err == nil {
			source, _ = file.Text() // it has been rendered
		}
		c.sources[name] = source
	}
	return strings.Contains(source, text)
}

func unknownFunction(chunk *sls.Chunk) diag.Problem {
	name := chunk.FunctionName()
	var cause string
	var hint diag.Hint
	switch {
	case name == "salt.runner" || name == "salt.parallel_runners":
		cause, hint = "there are no runners, as a master runs no code for a tree", "do the work on a node, with salt.function or salt.state"
		if strings.HasPrefix(chunk.Name, "state.orch") {
			hint = "name the other workflow under include, and order its steps with `require: [sls: NAME]`"
		}
	case name == "salt.wheel":
		cause, hint = "a tree cannot change a master's keys or settings", "use `kmaster nodes` and `kmaster token`"
	case chunk.Module == saltModule || chunk.Module == testModule:
		cause, hint = "there is no such step", suggest.DidYouMean(name, slices.Sorted(maps.Keys(definitions)))
	default:
		cause, hint = "in a workflow it would act on the master", "move it to an SLS of its own, and apply that to a node with salt.state"
	}
	return diag.At(chunk.Pos, "%s is not supported: %s%s", name, cause, hint).Of(diag.UnsupportedState, name)
}

// checkUndeclared judges an argument that the function has no field for.
func (c *compiler) checkUndeclared(d Definition, chunk *sls.Chunk, name string, v value.Value) {
	if isRequisite(name) || slices.Contains(compiled, name) || cmp.Or(d.NoEffect[name], noEffectAnywhere[name]) != "" {
		return
	}
	for _, refused := range []map[string]string{d.Refused, refusedEverywhere} {
		if listed, err := refuse(refused, name, v); listed {
			c.report(chunk, err)
			return
		}
	}
	known := slices.Concat(requisiteNames, compiled, []string{"failhard", "parallel", "name", "names", "order"})
	for _, argument := range arguments.Of(d.new()) {
		known = append(known, argument.Name)
	}
	hint := suggest.DidYouMean(name, known)
	if name == "kwarg" && hint == "" {
		hint = "Salt ignores it here; write what it holds as arguments of the step"
	}
	problem := diag.At(chunk.PosOf(name), "%s has no argument %.100q%s", d.Name, name, hint).Of(diag.UnknownArgument, name)
	if d.ignoresUnknown {
		c.warnings = append(c.warnings, problem)
	} else {
		c.problems = append(c.problems, problem)
	}
}

// refuse looks an argument up in a table in the form of Definition.Refused. A value that asks for nothing passes.
func refuse(table map[string]string, name string, v value.Value) (listed bool, err error) {
	for entry, advice := range table {
		key, harmless, hasValue := strings.Cut(entry, "=")
		switch {
		case key != name:
		case v == nil || hasValue && value.Str(v) == harmless:
			return true, nil
		default:
			return true, arguments.Unsupported(name, "Salt has this argument, but a workflow does not support it: %s", advice)
		}
	}
	return false, nil
}

// checkValues refuses slots, and secrets in what is stored and shown in the clear.
func (c *compiler) checkValues(chunk *sls.Chunk) {
	fields := chunk.Args.Copy()
	fields.Set("name", value.NewList(chunk.ID, chunk.Name))
	for key, v := range fields.All() {
		name := value.Str(key)
		if slot.In(v) {
			c.report(chunk, arguments.Unsupported(name, "a slot is not supported in a workflow, as it would call a function on the master"))
		}
		// build judges the arguments that may hold a pillar.
		if name != "pillar" && (chunk.Module != saltModule || name != "arg" && name != "kwarg") {
			c.report(chunk, c.checkPublic(name, v))
		}
	}
}

// report adds the faults in err, each at the line of its argument.
func (c *compiler) report(chunk *sls.Chunk, err error) {
	if err == nil {
		return
	}
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range several.Unwrap() {
			c.report(chunk, err)
		}
		return
	}
	pos := chunk.Pos
	if fault, ok := errors.AsType[*arguments.Error](err); ok {
		pos = chunk.PosOf(fault.Name)
	}
	problem := diag.At(pos, "%w", err)
	if problem.Class.Kind == diag.Other {
		problem = problem.Of(diag.BadArgument, "")
	}
	c.problems = append(c.problems, problem)
}
