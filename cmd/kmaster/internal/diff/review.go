package diff

import (
	"context"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/cmd/kmaster/internal/treediff"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// review fills in a result: it compares the subjects, and finds the changes that none of them shows.
type review struct {
	*result
	sides      [2]*version // BASE and HEAD
	comparison treediff.Comparison

	edits     []fileEdit
	edited    bool // anything differs that states are made from
	coverage  *jinja.Coverage
	selectors selectors
	unmatched []*selector // no node could be made up for them

	// Made-up nodes are the first profile with a few changes.
	blank      target.Node
	host       render.Host
	likenesses map[string]bool
	names      map[string]int
}

func (r *review) run(ctx context.Context, subjects []treediff.Subject) error {
	r.findEdits()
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
	r.selectors = selectors{byKey: map[string]*selector{}, read: map[*top.Entry]bool{}}
	r.likenesses, r.names = map[string]bool{}, map[string]int{offline.Unnamed: 1}
	first := subjects[0].Head
	r.blank, r.host = target.Node{ID: value.Str(first.Grains.Get("id")), Grains: first.Grains}, first.Host
	compare := r.compareGiven
	if r.madeUp {
		compare = r.compareMadeUp
	}
	if err := compare(ctx, subjects); err != nil {
		return err
	}
	r.nameUnshown()
	r.sortGaps()
	r.noteNoEffect()
	return ctx.Err()
}

// findEdits leaves out what is written for people.
func (r *review) findEdits() {
	prose := [2]documents{documentsOf(r.sides[0]), documentsOf(r.sides[1])}
	for i, part := range []func(*tree.Tree) tree.Files{statesOf, pillarOf} {
		edits, err := editsOf(r.sides, part)
		if err != nil {
			r.NotCompared = append(r.NotCompared, gap{
				File: []string{"the states", "the pillar"}[i], Reason: "Its files cannot be listed, so a change may have been missed: " + err.Error(),
			})
		}
		r.edits = append(r.edits, slices.DeleteFunc(edits, func(e fileEdit) bool { return prose[e.side()].has(e.current()) })...)
	}
	r.edited = len(r.edits) > 0 || r.wholeFilesDiffer()
}

func statesOf(t *tree.Tree) tree.Files { return t.States }

func pillarOf(t *tree.Tree) tree.Files { return t.Pillar }

// compareGiven compares the profiles of a matrix or the nodes of an inventory.
func (r *review) compareGiven(ctx context.Context, subjects []treediff.Subject) error {
	outcomes, err := r.comparison.Run(ctx, subjects)
	if err != nil {
		return err
	}
	r.Report = treediff.Merge(subjects, outcomes)
	surveyed := subjects
	if r.noun == "node" && !r.sides[0].hasTemplatedTop() && !r.sides[1].hasTemplatedTop() {
		surveyed = subjects[:1]
	}
	var views []view
	for _, subject := range surveyed {
		v := r.viewOf(ctx, subject)
		r.survey(ctx, v)
		if r.noun != "node" {
			views = append(views, v)
		}
	}
	if !complete(outcomes) {
		return nil
	}
	r.nameUnread()
	r.nameUntakenEntries(ctx, subjects)
	if r.noun == "node" { // they are the fleet, so what none of them gets is on no node
		return nil
	}
	r.nameHiddenEntries(views)
	return r.probe(ctx, views)
}

// complete reports whether every subject compiled. If not, the errors say so, and much went unread because of them.
func complete(outcomes []*treediff.Outcome) bool {
	return !slices.ContainsFunc(outcomes, func(o *treediff.Outcome) bool { return !o.Compared && len(o.Errors) > 0 })
}

// probe names the targets that no profile matches, and whose nodes would change in a way that the report does not show.
// A file that the profiles use may be used by those nodes for something else.
func (r *review) probe(ctx context.Context, profiles []view) error {
	// A target that reads the pillar is a switch that is off, and the change that turns it on is compared.
	targets := slices.DeleteFunc(slices.Clone(r.selectors.all), func(s *selector) bool {
		return s.NeedsPillar() || slices.ContainsFunc(profiles, func(v view) bool { return v.takesEither(s) })
	})
	if len(targets) == 0 || !r.edited {
		return nil
	}
	probes, err := r.standInsFor(ctx, targets, profiles)
	if err == nil {
		err = r.compareStandIns(ctx, probes)
	}
	if err != nil {
		return err
	}
	shown := newFindings(&treediff.Outcome{Changes: r.Changes})
	named := map[string]bool{}
	for _, g := range r.NotCompared {
		named[g.Target] = true
	}
	for _, s := range probes {
		if !s.sound() || shown.lacks(s.outcome) {
			r.unmatched = append(r.unmatched, s.targets[0])
		}
	}
	for _, s := range r.unmatched {
		if !named[s.label] {
			r.leaveOutEntry(s, "No profile matches this target, and the change may reach its nodes."+r.remedy())
		}
	}
	return nil
}

// wholeFilesDiffer compares the files that every node reads.
func (r *review) wholeFilesDiffer() bool {
	var whole [2][2]*tree.File
	for i, v := range r.sides {
		if v.files != nil {
			whole[0][i], whole[1][i] = v.files.PillarData, v.files.TopYAML
		}
	}
	return slices.ContainsFunc(whole[:], func(e [2]*tree.File) bool {
		return (e[0] == nil) != (e[1] == nil) || e[0] != nil && !sameFile(*e[0], *e[1])
	})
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

// findings are the states that some outcomes show as changed.
type findings map[[3]string]bool

func newFindings(outcomes ...*treediff.Outcome) findings {
	f := findings{}
	for _, o := range outcomes {
		f.add(o)
	}
	return f
}

func (f findings) add(o *treediff.Outcome) {
	for _, c := range o.Changes {
		f[[3]string{c.ID, c.Function, c.Diff}] = true
	}
}

func (f findings) lacks(o *treediff.Outcome) bool {
	return slices.ContainsFunc(o.Changes, func(c treediff.Change) bool { return !f[[3]string{c.ID, c.Function, c.Diff}] })
}
