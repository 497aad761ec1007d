package lint

import (
	"context"
	"slices"

	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/api/event"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/trigger"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
)

// workflowFiles records the origins of the SLS files that workflows render. It is a render.Trace.
type workflowFiles map[string]bool

func (w workflowFiles) SLS(source *render.Source) { w[source.Origin] = true }
func (workflowFiles) File(jinja.Output)           {}

// splitWorkflows returns the workflows to check, and takes them out of the named SLS files.
func (l *linter) splitWorkflows() (names []string, err error) {
	if len(l.SLS) == 0 {
		return l.workflows.Names()
	}
	l.SLS = slices.DeleteFunc(slices.Clone(l.SLS), func(name string) bool {
		if l.workflows.Is(name) {
			names = append(names, name)
		}
		return l.workflows.Is(name)
	})
	return names, nil
}

// checkWorkflows compiles workflows, and checks for n the SLS files that only their steps apply.
// It returns the files that the workflows consist of.
func (n *node) checkWorkflows(ctx context.Context, names []string) workflowFiles {
	files, compiler := workflowFiles{}, offline.Compiler{Tree: n.Tree, Set: n.Set, Cache: n.cache}
	for _, name := range names {
		preview := compiler.PreviewWorkflow(render.WithTrace(ctx, files), name)
		if len(preview.Problems) == 0 && slices.ContainsFunc(preview.MadeUp, n.hasPillarKey) {
			preview.Problems = preview.PillarFailure
		}
		for _, problem := range preview.Problems {
			// A part of another workflow may name the steps of that one.
			if problem.Class.Kind != diag.MissingRequisite || !n.workflows.IsIncluded(name) {
				f := classify(problem, renderError)
				f.Severity = Error // a state would run in spite of an unknown argument, and a workflow does not
				if !files[f.File] && f.File != "" {
					f.Message = "in the workflow " + name + ": " + f.Message
				}
				n.addOnce(f)
			}
		}
		if len(preview.Unsure) > 0 {
			cause, _ := preview.Unsure[0].Split()
			f := unchecked.at(preview.Unsure[0].Pos, "this workflow was not checked in full, as it needs values that it is run with: %s", cause)
			f.Severity, f.Fix = Note, "Give lint samples of them with --set."
			n.found.add(f, "")
		}
		if preview.Workflow == nil {
			continue
		}
		for _, problem := range preview.Warnings {
			f := classify(problem, ignored)
			f.Severity = Warning
			n.found.add(f, "")
		}
		for _, step := range preview.Steps {
			if step.Apply != nil {
				n.checkApplied(ctx, step.Apply.SLS)
			}
		}
	}
	return files
}

// hasPillarKey tells a key that a workflow expects of the pillar from one that it expects of --set.
func (n *node) hasPillarKey(path string) bool {
	_, found := value.Traverse(n.pillar, path, ":")
	return found
}

// addOnce leaves out what has been found for a profile too, as a fault of the pillar is.
func (l *linter) addOnce(f Finding) {
	if !slices.ContainsFunc(l.found.all, func(known Finding) bool {
		return known.Pos == f.Pos && known.Severity == Error && len(known.Profiles) > 0
	}) {
		l.found.add(f, "")
	}
}

// checkApplied checks SLS files that no profile gets, for what holds on any node.
func (n *node) checkApplied(ctx context.Context, patterns []string) {
	r := n.statesRun()
	r.profile, r.guessed = "", true
	var names []top.Name
	isNew := false
	for _, pattern := range patterns {
		file, err := r.renderer.FindSLS(pattern)
		names, isNew = append(names, top.Name{SLS: pattern}), isNew || err != nil || !n.rendered[file.Origin]
	}
	if isNew {
		r.check(ctx, names)
	}
}

// checkTriggers reports what would keep a trigger from running, unless that was found in its workflow.
func (l *linter) checkTriggers(ctx context.Context) {
	settings, err := top.ReadSettings(l.Tree, l.cache)
	if err != nil {
		return // the check of the top file reports it
	}
	checker := trigger.Checker{Tree: l.Tree, Settings: settings, Cache: l.cache, Example: event.Example}
	for _, problem := range checker.Check(ctx) {
		f := classify(problem, renderError)
		if !slices.ContainsFunc(l.found.all, func(known Finding) bool { return known.Pos == f.Pos && known.Rule == f.Rule }) {
			l.found.add(f, "")
		}
	}
}

// checkNodeRemove compiles on_node_remove as a master would: with a node, and with no --set to supply what it lacks.
func (l *linter) checkNodeRemove(ctx context.Context) {
	settings, err := top.ReadSettings(l.Tree, l.cache)
	name := settings.OnNodeRemove
	if err != nil || name.SLS == "" {
		return // the check of the top file reports it
	}
	request := workflow.Request{SLS: name.SLS, Removed: workflow.ExampleRemovedNode(settings, name.SLS)}
	for _, online := range []bool{true, false} {
		request.Removed.Online = online
		_, err := offline.CompileWorkflow(ctx, l.Tree, request, l.cache)
		for _, problem := range diag.From(err) {
			if problem.Line == 0 {
				problem.Pos = name.Pos
			}
			problem.Message = "on_node_remove cannot run: " + problem.Message
			f := classify(problem, renderError)
			if !slices.ContainsFunc(l.found.all, func(known Finding) bool { return known.Pos == f.Pos && known.Rule == f.Rule }) {
				l.found.add(f, "")
			}
		}
	}
}
