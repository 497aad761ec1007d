// Package lint finds what is wrong with a tree, for every profile at once, with no master or node.
package lint

import (
	"context"
	"maps"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	"kmaster/minion/preview"
)

// Job is one check.
type Job struct {
	Tree     *tree.Tree
	SLS      []string // in place of the top file
	Set      []string // pillar overrides
	Profiles []Profile
	WithSalt bool // the nodes' Python has Salt
	// Answers returns the recorded answers to a node's host calls.
	Answers func(grains, pillar *value.Dict) render.Host
}

// Profile is an imagined node. A job needs at least one.
type Profile struct {
	Name   string
	Grains *value.Dict
}

// linter is the progress of one job.
type linter struct {
	Job
	cache     *render.Cache
	policies  preview.Policies
	workflows *workflow.Finder
	files     *usedFiles
	found     findings
	rendered  map[string]bool   // the origins of SLS files
	broken    map[string]bool   // the origins of those that did not compile
	templates map[string]bool   // the origins of all files that went through Jinja
	selected  map[diag.Pos]bool // the top file's entries that some profile matches
}

// Check runs a job. What is wrong with the tree is in the report; the error is for a check that could not be made.
func Check(ctx context.Context, job Job) (Report, error) {
	l := &linter{
		Job: job, cache: render.NewCache(), found: findings{index: map[findingKey]int{}},
		rendered: map[string]bool{}, broken: map[string]bool{}, templates: map[string]bool{}, selected: map[diag.Pos]bool{},
	}
	l.Tree, l.files = recordFiles(job.Tree)
	l.policies = preview.ReadPolicies(l.Tree, l.cache)
	l.workflows = workflow.NewFinder(job.Tree.States)
	workflows, err := l.splitWorkflows()
	if err != nil {
		return Report{}, err
	}
	report := Report{}
	nodes := make([]*node, len(job.Profiles))
	for i, profile := range job.Profiles {
		report.Profiles = append(report.Profiles, profile.Name)
		nodes[i] = l.newNode(ctx, profile)
		if len(job.SLS) > 0 && len(l.SLS) == 0 {
			continue
		}
		if err := nodes[i].checkSelected(ctx); err != nil {
			return Report{}, err
		}
	}
	for _, n := range nodes {
		n.checkUnselected(ctx)
		n.checkPillarTop(ctx)
	}
	ofWorkflows := nodes[0].checkWorkflows(ctx, workflows)
	if len(job.SLS) == 0 {
		l.checkTriggers(ctx)
		l.checkNodeRemove(ctx)
	}
	l.checkPillarData()
	l.checkSecrets()
	l.checkUnreached()
	l.checkCalls()
	l.checkMine()
	l.checkPython()
	l.explainLacks(ofWorkflows)
	report.mainFile = l.mainFile()
	maps.Copy(l.rendered, ofWorkflows)
	report.SLSFiles = len(l.rendered)
	report.Findings, report.Silenced = l.unsilenced()
	report.sortAndCount()
	return report, ctx.Err()
}

// mainFile returns the top file, or else the first file that was read.
func (l *linter) mainFile() string {
	if l.Tree.TopYAML != nil {
		return l.Tree.TopYAML.Origin
	}
	if file, err := l.Tree.States.File(tree.TopName); err == nil {
		return file.Origin
	}
	if used := slices.Sorted(maps.Keys(l.files.files)); len(used) > 0 {
		return used[0]
	}
	return tree.TopName
}
