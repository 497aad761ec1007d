package offline

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/event"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
)

const (
	// madeUpValue passes for a number, a target and a text.
	madeUpValue    = "1"
	maxMadeUp      = 32
	maxMadeUpDepth = 6
)

// WorkflowPreview is a workflow as a command that runs nothing can know it.
type WorkflowPreview struct {
	*workflow.Workflow          // nil if there are problems
	MadeUp             []string // the keys that it needs from --set or an event, which got a made-up value
	Problems           diag.List
	Unsure             diag.List // problems that other values of those keys might mend
	PillarFailure      diag.List // why a master lacks the pillar, if those keys may have been meant to come from there
}

// DescribeMadeUp says which values were made up, for a preview that has some.
func (p WorkflowPreview) DescribeMadeUp() string {
	return "the made-up value " + madeUpValue + " for " + strings.Join(p.MadeUp, ", ")
}

// PreviewWorkflow compiles a workflow without the values that it will be run with. It makes up those that it misses.
func (c Compiler) PreviewWorkflow(ctx context.Context, name string) (p WorkflowPreview) {
	var absent []string
	var pillarFails bool
	request := workflow.Request{
		SLS: name, Set: slices.Clone(c.Set), Event: c.exampleEvent(name), AllowUnreadSet: true,
		OnAbsent:        func(key string) { absent = append(absent, key) },
		OnPillarFailure: func() { pillarFails = true },
	}
	if !slices.ContainsFunc(c.Set, workflow.SetsRemovedNode) {
		settings, _ := top.ReadSettings(c.Tree, c.Cache) // CompileWorkflow reports it
		request.Removed = workflow.ExampleRemovedNode(settings, name)
	}
	data, _ := request.Event.Get("data").(*value.Dict)
	for {
		var err error
		absent, pillarFails, p.Problems, p.Unsure = nil, false, nil, nil
		if p.Workflow, err = CompileWorkflow(ctx, c.Tree, request, c.Cache); err == nil {
			return p
		}
		if problems := diag.From(err); pillarFails && len(problems) == 1 {
			// The workflow has defaults for its keys, so nobody would think of giving them.
			p.Problems = problems
			return p
		} else if pillarFails {
			p.PillarFailure = problems[len(problems)-1:]
		}
		for _, problem := range diag.From(err) {
			if len(absent)+len(p.MadeUp) > 0 && c.mayDependOnValues(problem) {
				p.Unsure = append(p.Unsure, problem)
			} else {
				p.Problems = append(p.Problems, problem)
			}
		}
		// The key that was made up last may stand for a mapping.
		member, ofNumber := strings.CutPrefix(diag.From(err)[0].Class.Subject, "int ")
		if last := len(request.Set) - 1; ofNumber && member != "get" && last >= len(c.Set) && strings.Count(request.Set[last], ":") < maxMadeUpDepth {
			path := strings.TrimSuffix(request.Set[last], "="+madeUpValue)
			at := slices.Index(p.MadeUp, path)
			p.MadeUp[at], request.Set[last] = path+":"+member, path+":"+member+"="+madeUpValue
			continue
		}
		wanted := slices.DeleteFunc(absent, func(key string) bool { return slices.Contains(p.MadeUp, key) })
		key, undefined := strings.CutPrefix(diag.From(err)[0].Class.Subject, "dict ")
		if at := slices.IndexFunc(wanted, func(path string) bool { return strings.HasSuffix(":"+path, ":"+key) }); undefined && at >= 0 {
			wanted = wanted[at : at+1]
		} else if undefined && data != nil && !data.Has(key) && len(p.MadeUp) < maxMadeUp {
			data.Set(key, madeUpValue)
			p.MadeUp = append(p.MadeUp, "event:data:"+key)
			continue
		}
		if len(p.Unsure) == 0 || len(wanted) == 0 || len(p.MadeUp) >= maxMadeUp || ctx.Err() != nil {
			return p
		}
		for _, key := range wanted {
			request.Set, p.MadeUp = append(request.Set, key+"="+madeUpValue), append(p.MadeUp, key)
		}
	}
}

// exampleEvent returns an event such as a trigger would start the workflow with, or nil.
func (c Compiler) exampleEvent(name string) *value.Dict {
	settings, _ := top.ReadSettings(c.Tree, c.Cache) // CompileWorkflow reports it
	for _, trigger := range settings.Triggers {
		if trigger.Run == name {
			example, _ := event.Example(trigger) // the check of triggers reports it
			return example
		}
	}
	return nil
}

func (c Compiler) mayDependOnValues(problem diag.Problem) bool {
	switch problem.Class.Kind {
	case diag.UnknownArgument, diag.UnsupportedState, diag.Cycle:
		return false
	case diag.Undefined:
		return problem.Class.Subject != "" // a key, and not a variable
	case diag.Other, diag.MissingMember, diag.Unparsable:
		return true
	default:
	}
	files, _ := c.Tree.States.Under("") // a tree that cannot be listed has failed before
	for _, file := range files {
		if file.Origin != problem.File {
			continue
		}
		text, _ := file.Text()
		return hasExpression(strings.Split(text, "\n"), problem.Line-1, problem.Class.Kind == diag.UnsupportedFunction)
	}
	return true
}

// hasExpression reports whether a template prints a value on a line, or on those indented below it.
func hasExpression(lines []string, at int, isCall bool) bool {
	if at < 0 || at >= len(lines) {
		return true
	}
	if isCall && strings.Contains(lines[at], "salt") { // the template itself calls the function
		return false
	}
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	for i, line := range lines[at:] {
		if i > 0 && indent(line) <= indent(lines[at]) && !strings.Contains(line, "{%") {
			break
		}
		if strings.Contains(line, "{{") {
			return true
		}
	}
	return false
}
