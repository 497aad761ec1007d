package diff

import (
	"context"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
)

// review fills in a result: it compares the subjects, and finds the changes that none of them shows.
type review struct {
	*result
	sides      [2]*version // BASE and HEAD
	comparison compare.Comparison

	edits       []fileEdit
	pythonEdits []fileEdit // of the states, and not among the edits
	edited      bool       // anything differs that states are made from
	coverage    *jinja.Coverage
	targets     topTargets
	unmatched   []*topTarget // no node could be made up for them

	workflowCoverage *jinja.Coverage // nil if no workflow was compiled

	// Made-up nodes are the first profile with a few changes.
	firstProfile target.Node
	host         render.Host
	madeUpKeys   map[string]bool
	names        map[string]int
}

func (r *review) run(ctx context.Context, subjects []compare.Subject) error {
	r.findEdits()
	workflows := r.compareWorkflows(ctx)
	origins := map[string]bool{}
	for _, file := range r.sides[1].topFiles() {
		origins[file.Origin] = true
	}
	for _, e := range r.edits {
		for _, file := range e {
			if file != nil {
				origins[file.Origin] = true
			}
		}
	}
	ctx, r.coverage = jinja.WithCoverage(ctx, origins)
	r.targets = topTargets{byKey: map[string]*topTarget{}, read: map[*top.Entry]bool{}}
	r.madeUpKeys, r.names = map[string]bool{}, map[string]int{offline.Unnamed: 1}
	first := subjects[0].Head
	r.firstProfile, r.host = target.Node{ID: value.Str(first.Grains.Get("id")), Grains: first.Grains}, first.Host
	run := r.compareGiven
	if r.noMatrix {
		run = r.compareMadeUp
	}
	if err := run(ctx, subjects); err != nil {
		return err
	}
	r.reportPython()
	r.reportEditsForOtherNodes()
	r.Changes, r.Errors = append(r.Changes, workflows.Changes...), append(r.Errors, workflows.Errors...)
	r.sortNotCompared()
	r.noteNoEffect()
	return ctx.Err()
}

// compareGiven compares the profiles of a matrix or the nodes of an inventory.
func (r *review) compareGiven(ctx context.Context, subjects []compare.Subject) error {
	outcomes, err := r.comparison.Run(ctx, subjects)
	if err != nil {
		return err
	}
	r.Report = compare.Merge(subjects, outcomes)
	sampled := subjects
	if r.noun == "node" && !r.sides[0].hasTemplatedTop() && !r.sides[1].hasTemplatedTop() {
		sampled = subjects[:1]
	}
	var facts []subjectFacts
	for _, subject := range sampled {
		f := r.factsOf(ctx, subject)
		r.collectTargets(ctx, f)
		if r.noun != "node" {
			facts = append(facts, f)
		}
	}
	if !allCompiled(outcomes) {
		return nil
	}
	r.reportUnused()
	r.reportUnmatchedEntries(ctx, subjects)
	if r.noun == "node" { // they are the fleet, so what none of them gets is on no node
		return nil
	}
	r.reportSkippedTopBranches(facts)
	return r.reportTargetsWithoutProfile(ctx, facts)
}

// allCompiled reports whether every subject compiled. If not, the errors say so, and much went unread because of them.
func allCompiled(outcomes []*compare.Outcome) bool {
	return !slices.ContainsFunc(outcomes, func(o *compare.Outcome) bool { return !o.Compared && len(o.Errors) > 0 })
}

// reportTargetsWithoutProfile names the targets that no profile matches, and whose nodes would change in a way that the report does not show.
// A file that the profiles use may be used by those nodes for something else.
func (r *review) reportTargetsWithoutProfile(ctx context.Context, profiles []subjectFacts) error {
	// Targets that read the pillar are left out: they are for optional bundles, and the edit that enables one is compared.
	targets := slices.DeleteFunc(slices.Clone(r.targets.all), func(t *topTarget) bool {
		return t.NeedsPillar() || slices.ContainsFunc(profiles, func(f subjectFacts) bool { return f.selectedOnEitherSide(t) })
	})
	if len(targets) == 0 || !r.edited {
		return nil
	}
	nodes, err := r.nodesForTargets(ctx, targets, profiles)
	if err == nil {
		err = r.compareNodes(ctx, nodes)
	}
	if err != nil {
		return err
	}
	shown := newChangeSet(&compare.Outcome{Changes: r.Changes})
	named := map[string]bool{}
	for _, c := range r.NotCompared {
		named[c.Target] = true
	}
	for _, n := range nodes {
		if !n.works() || shown.missesAnyOf(n.outcome) {
			r.unmatched = append(r.unmatched, n.targets[0])
		}
	}
	for _, t := range r.unmatched {
		if !named[t.label] {
			r.addEntryNotCompared(t, "No profile matches this target, and the change may reach its nodes."+r.howToCompare())
		}
	}
	return nil
}

// noteNoEffect keeps "no changes" from claiming more than was compared.
func (r *review) noteNoEffect() {
	const listed = 8
	if len(r.edits) == 0 || len(r.Changes)+len(r.NotCompared)+len(r.Errors) > 0 {
		return
	}
	var files []string
	for _, e := range r.edits[:min(len(r.edits), listed)] {
		files = append(files, r.sides[e.side()].locate(diag.Problem{Pos: diag.Pos{File: e.current().Origin}}).File)
	}
	if len(r.edits) > listed {
		files = append(files, "...")
	}
	r.note("Edited, with the same result on each %s: %s. A node with other grains or another pillar may differ.", r.noun, strings.Join(files, ", "))
}

// changeSet holds the states that some outcomes show as changed.
type changeSet map[[3]string]bool

func newChangeSet(outcomes ...*compare.Outcome) changeSet {
	f := changeSet{}
	for _, o := range outcomes {
		f.add(o)
	}
	return f
}

func (f changeSet) add(o *compare.Outcome) {
	for _, c := range o.Changes {
		f[[3]string{c.ID, c.Function, c.Diff}] = true
	}
}

func (f changeSet) missesAnyOf(o *compare.Outcome) bool {
	return slices.ContainsFunc(o.Changes, func(c compare.Change) bool { return !f[[3]string{c.ID, c.Function, c.Diff}] })
}
