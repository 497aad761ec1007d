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

func (r *review) factsOf(ctx context.Context, subject compare.Subject) (v subjectFacts) {
	for side, setting := range []compare.Setting{subject.Base, subject.Head} {
		if r.sides[side].Tree == nil || setting.Grains == nil {
			continue
		}
		// The comparison reports the error.
		if node, err := r.sides[side].Node(ctx, setting, r.comparison.Set); err == nil {
			v[side] = target.Node{ID: node.ID(), Grains: node.Grains, Pillar: node.Pillar}
		}
	}
	return v
}

// selectedBy reports whether the target is listed on a side, and selects the subject there.
func (v subjectFacts) selectedBy(s *topTarget, side int) bool {
	if !s.listed[side] || v[side].Grains == nil {
		return false
	}
	ok, err := s.Match(v[side])
	return ok && err == nil
}

func (v subjectFacts) selectedOnEitherSide(s *topTarget) bool {
	return v.selectedBy(s, 0) || v.selectedBy(s, 1)
}

// collectTargets adds the targets that the top files have for a subject, and returns the new ones.
func (r *review) collectTargets(ctx context.Context, v subjectFacts) []*topTarget {
	before := len(r.targets.all)
	for side, node := range slices.Backward(v[:]) {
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
		key := fmt.Sprint(ofPillar, entry.Target.Meaning())
		for _, name := range entry.Target.Nodegroups() {
			key += fmt.Sprintf("%q", groups[name])
		}
		s := ts.byKey[key]
		if s == nil {
			s = &topTarget{Expr: entry.Target, label: mask.Text(entry.Target.String()), ofPillar: ofPillar, at: location{side, entry.Pos}}
			ts.byKey[key], ts.all = s, append(ts.all, s)
		}
		s.listed[side] = true
		for _, name := range entry.Names {
			if !slices.Contains(s.names[side], name.SLS) {
				s.names[side] = append(s.names[side], name.SLS)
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
	for _, s := range ts.all {
		for side, names := range s.names {
			for _, name := range names {
				targetsOf[assignment{side, s.ofPillar, name}] = append(targetsOf[assignment{side, s.ofPillar, name}], s)
			}
		}
	}
	var found []targetChange
	for _, s := range ts.all {
		for side, names := range s.names {
			for _, name := range names {
				if others := targetsOf[assignment{1 - side, s.ofPillar, name}]; len(others) > 0 && !slices.Contains(s.names[1-side], name) {
					found = append(found, targetChange{s, side, others})
				}
			}
		}
	}
	return found
}

// showsOn reports whether the subject gets the SLS on that side only.
func (t targetChange) showsOn(v subjectFacts) bool {
	return v.selectedBy(t.topTarget, t.side) && !slices.ContainsFunc(t.others, func(s *topTarget) bool { return v.selectedBy(s, 1-t.side) })
}

func exprsOf(list []*topTarget) []*target.Expr {
	exprs := make([]*target.Expr, len(list))
	for i, s := range list {
		exprs[i] = s.Expr
	}
	return exprs
}

// reportUnmatchedEntries names the changed entries of the top files whose change no subject shows.
func (r *review) reportUnmatchedEntries(ctx context.Context, subjects []compare.Subject) {
	entries := slices.DeleteFunc(slices.Clone(r.targets.all), func(s *topTarget) bool { return slices.Equal(s.names[0], s.names[1]) })
	// A target may just have been respelt. It has not, if a node can be made up that tells the two sides apart.
	changes := slices.DeleteFunc(r.targets.changes(), func(t targetChange) bool {
		return len(r.examples(r.firstProfile, []*topTarget{t.topTarget}, t.others, 1)) == 0
	})
	for _, subject := range subjects {
		if len(entries)+len(changes) == 0 {
			break
		}
		v := r.factsOf(ctx, subject)
		entries, changes = slices.DeleteFunc(entries, v.selectedOnEitherSide), slices.DeleteFunc(changes, func(t targetChange) bool { return t.showsOn(v) })
	}
	named := map[*topTarget]bool{}
	for _, s := range entries {
		named[s] = true
		r.addEntryNotCompared(s, "This entry of the top file has changed, and no "+r.noun+" matches it."+r.howToCompare())
	}
	for _, t := range changes {
		if !named[t.topTarget] {
			r.addEntryNotCompared(t.topTarget, "This target has changed, and no "+r.noun+" is among the nodes that it gains or loses."+r.howToCompare())
		}
	}
}
