package diff

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/workflow"
)

// workflowSide is a workflow at BASE or at HEAD. One that is not there has no steps.
type workflowSide struct {
	offline.WorkflowPreview
	opened openedFiles
}

func (s *workflowSide) problems() diag.List { return slices.Concat(s.Problems, s.Unsure) }

// compareWorkflows returns how the steps of the tree's workflows change. The files that they use count as compared.
func (r *review) compareWorkflows(ctx context.Context) (report compare.Report) {
	if !r.edited {
		return report
	}
	var names [2][]string
	origins := map[string]bool{}
	for i, v := range r.sides {
		if v.files != nil {
			names[i], _ = workflow.NewFinder(v.files.States).Names() // findEdits reports a tree that cannot be listed
		}
	}
	for _, e := range r.edits {
		for side, file := range e {
			if file != nil && r.sides[side].isStateFile(*file) {
				origins[file.Origin] = true
			}
		}
	}
	// A branch of the pillar that only a workflow takes has been compared for no node.
	ctx, r.workflowCoverage = jinja.WithCoverage(ctx, origins)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(names[0], names[1])))) {
		var sides [2]workflowSide
		for i, v := range r.sides {
			sides[i].Workflow = &workflow.Workflow{}
			if slices.Contains(names[i], name) {
				files := sides[i].opened.record(v.files)
				files.Pillar = v.files.Pillar
				sides[i].WorkflowPreview = offline.Compiler{Tree: files, Set: r.comparison.Set}.PreviewWorkflow(ctx, name)
			}
		}
		r.compareWorkflow(&report, name, &sides)
	}
	return report
}

func (r *review) compareWorkflow(report *compare.Report, name string, sides *[2]workflowSide) {
	base, head := &sides[0], &sides[1]
	edited := slices.ContainsFunc(r.edits, func(e fileEdit) bool { return sides[e.side()].opened.has(e.current()) })
	for i, v := range r.sides {
		for origin := range sides[i].opened.origins.Range {
			v.opened.origins.Store(origin, true)
		}
	}
	switch {
	case base.Workflow != nil && head.Workflow != nil:
		changes := compare.Steps(name, describeSteps(base.Steps), describeSteps(head.Steps))
		report.Changes = append(report.Changes, changes...)
		if len(head.MadeUp) > 0 && (edited || len(changes) > 0) {
			r.note("The workflow %s was compared with %s; --set gives others.", name, head.DescribeMadeUp())
		}
	case len(head.Problems) > 0 && (edited || base.Workflow != nil):
		for _, problem := range head.Problems {
			report.Errors = append(report.Errors, compare.Problem{Problem: problem, Side: compare.Head, Profiles: []string{}, Workflow: name})
		}
	case edited || (base.Workflow == nil) != (head.Workflow == nil):
		side := 1
		if head.Workflow != nil {
			side = 0
		}
		problem := r.sides[side].locate(sides[side].problems()[0])
		r.NotCompared = append(r.NotCompared, notCompared{File: problem.File, Line: problem.Line,
			Reason: "The workflow " + name + " does not compile at " + string(r.sides[side].side) + ": " + strings.ReplaceAll(problem.Message, "\n", "; ")})
	}
}

func describeSteps(steps []workflow.Step) []compare.Step {
	described := make([]compare.Step, len(steps))
	for i, step := range steps {
		described[i] = compare.Step{
			Key: offline.StepLabel(steps, i), ID: step.ID, Function: step.Function, Name: step.Name, Arguments: offline.StepArguments(steps, i),
		}
	}
	return described
}

// branchesRun returns the branches of each template that a subject or a workflow has taken.
func (r *review) branchesRun() map[string]map[jinja.BranchKey]bool {
	ran := map[string]map[jinja.BranchKey]bool{}
	for _, coverage := range []*jinja.Coverage{r.coverage, r.workflowCoverage} {
		if coverage == nil {
			continue
		}
		for origin, keys := range coverage.Ran() {
			if ran[origin] == nil {
				ran[origin] = map[jinja.BranchKey]bool{}
			}
			maps.Copy(ran[origin], keys)
		}
	}
	return ran
}
