package diff

import (
	"context"
	"fmt"
	"slices"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// topTarget is a target of the states' or the pillar's top file, on either side or on both.
type topTarget struct {
	*target.Expr
	label    string // with secrets masked
	ofPillar bool
	at       location
	listed   [2]bool     // by side
	names    [2][]string // the SLS names that it gives, by side
}

// topTargets gathers the targets of the top files, which Jinja may make different for each node.
type topTargets struct {
	all   []*topTarget
	byKey map[string]*topTarget
	read  map[*top.Entry]bool // the first of each list of entries, which nodes share
}

// subjectFacts is a subject with its pillar on each side. A side has no grains if it lacks the subject, or its pillar fails.
type subjectFacts [2]target.Node

func (r *review) factsOf(ctx context.Context, subject compare.Subject) (f subjectFacts) {
	for side, setting := range []compare.Setting{subject.Base, subject.Head} {
		if r.sides[side].Tree == nil || setting.Grains == nil {
			continue
		}
		// The comparison reports the error.
		if node, err := r.sides[side].Node(ctx, setting, r.comparison.Set); err == nil {
			f[side] = target.Node{ID: node.ID(), Grains: node.Grains, Pillar: node.Pillar}
		}
	}
	return f
}

// selectedBy reports whether the target is listed on a side, and selects the subject there.
func (f subjectFacts) selectedBy(t *topTarget, side int) bool {
	if !t.listed[side] || f[side].Grains == nil {
		return false
	}
	ok, err := t.Match(f[side])
	return ok && err == nil
}

func (f subjectFacts) selectedOnEitherSide(t *topTarget) bool {
	return f.selectedBy(t, 0) || f.selectedBy(t, 1)
}

// collectTargets adds the targets that the top files have for a subject, and returns the new ones.
func (r *review) collectTargets(ctx context.Context, f subjectFacts) []*topTarget {
	before := len(r.targets.all)
	for side, node := range slices.Backward(f[:]) {
		if node.Grains == nil {
			continue
		}
		// The comparison reports their errors.
		t, cache := r.sides[side].Tree, r.sides[side].Cache
		settings, _ := top.ReadSettings(t, cache)
		entries, _ := top.Entries(ctx, t, render.Node{Grains: node.Grains, Pillar: node.Pillar}, cache)
		r.targets.add(entries, side, false, settings.Groups, node.Pillar)
		if file, err := t.Pillar.File(tree.TopName); err == nil {
			entries, _ = top.PillarEntries(ctx, t, render.NewForPillar(t.Pillar, node.Grains, cache), file, cache)
			r.targets.add(entries, side, true, settings.Groups, node.Pillar)
		}
	}
	return slices.Clone(r.targets.all[before:])
}

func (ts *topTargets) add(entries []top.Entry, side int, ofPillar bool, groups target.Groups, pillar *value.Dict) {
	if len(entries) == 0 || ts.read[&entries[0]] {
		return
	}
	ts.read[&entries[0]] = true
	mask := value.MaskOf(pillar)
	for _, entry := range entries {
		if entry.Target == nil {
			continue
		}
		key := fmt.Sprint(ofPillar, entry.Target.Key())
		for _, name := range entry.Target.Nodegroups() {
			key += fmt.Sprintf("%q", groups[name])
		}
		t := ts.byKey[key]
		if t == nil {
			t = &topTarget{Expr: entry.Target, label: mask.Text(entry.Target.String()), ofPillar: ofPillar, at: location{side, entry.Pos}}
			ts.byKey[key], ts.all = t, append(ts.all, t)
		}
		t.listed[side] = true
		for _, name := range entry.Names {
			if !slices.Contains(t.names[side], name.SLS) {
				t.names[side] = append(t.names[side], name.SLS)
			}
		}
	}
}

// targetChange is an SLS name that a target gives on one side only.
type targetChange struct {
	*topTarget
	side   int
	others []*topTarget // those that give it on the other side
}

// changes returns the ways in which the top files may select other nodes for an SLS that both sides give.
func (ts *topTargets) changes() []targetChange {
	type assignment struct {
		side     int
		ofPillar bool
		name     string
	}
	targetsOf := map[assignment][]*topTarget{}
	for _, t := range ts.all {
		for side, names := range t.names {
			for _, name := range names {
				targetsOf[assignment{side, t.ofPillar, name}] = append(targetsOf[assignment{side, t.ofPillar, name}], t)
			}
		}
	}
	var found []targetChange
	for _, t := range ts.all {
		for side, names := range t.names {
			for _, name := range names {
				if others := targetsOf[assignment{1 - side, t.ofPillar, name}]; len(others) > 0 && !slices.Contains(t.names[1-side], name) {
					found = append(found, targetChange{t, side, others})
				}
			}
		}
	}
	return found
}

// showsOn reports whether the subject gets the SLS on that side only.
func (c targetChange) showsOn(f subjectFacts) bool {
	return f.selectedBy(c.topTarget, c.side) && !slices.ContainsFunc(c.others, func(t *topTarget) bool { return f.selectedBy(t, 1-c.side) })
}

func exprsOf(list []*topTarget) []*target.Expr {
	exprs := make([]*target.Expr, len(list))
	for i, t := range list {
		exprs[i] = t.Expr
	}
	return exprs
}

// reportUnmatchedEntries names the changed entries of the top files whose change no subject shows.
func (r *review) reportUnmatchedEntries(ctx context.Context, subjects []compare.Subject) {
	entries := slices.DeleteFunc(slices.Clone(r.targets.all), func(t *topTarget) bool { return slices.Equal(t.names[0], t.names[1]) })
	// A target may only be written differently. It has really changed if a node can be made up that just one side selects.
	changes := slices.DeleteFunc(r.targets.changes(), func(c targetChange) bool {
		return len(r.examples(r.firstProfile, []*topTarget{c.topTarget}, c.others, 1)) == 0
	})
	for _, subject := range subjects {
		if len(entries)+len(changes) == 0 {
			break
		}
		f := r.factsOf(ctx, subject)
		entries, changes = slices.DeleteFunc(entries, f.selectedOnEitherSide), slices.DeleteFunc(changes, func(c targetChange) bool { return c.showsOn(f) })
	}
	named := map[*topTarget]bool{}
	for _, t := range entries {
		named[t] = true
		r.addEntryNotCompared(t, "This entry of the top file has changed, and no "+r.noun+" matches it."+r.howToCompare())
	}
	for _, c := range changes {
		if !named[c.topTarget] {
			r.addEntryNotCompared(c.topTarget, "This target has changed, and no "+r.noun+" is among the nodes that it gains or loses."+r.howToCompare())
		}
	}
}
