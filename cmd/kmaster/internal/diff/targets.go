package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/treediff"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// selector is a target of the states' or the pillar's top file, on either side or on both.
type selector struct {
	*target.Expr
	label    string // with secrets masked
	ofPillar bool
	at       place
	listed   [2]bool     // by side
	names    [2][]string // the SLS names that it gives, by side
}

// selectors gathers the targets of the top files, which Jinja may make different for each node.
type selectors struct {
	all   []*selector
	byKey map[string]*selector
	read  map[*top.Entry]bool // the first of each list of entries, which nodes share
}

// view is a subject with its pillar on each side. A side has no grains if it lacks the subject, or its pillar fails.
type view [2]target.Node

func (r *review) viewOf(ctx context.Context, subject treediff.Subject) (v view) {
	for side, setting := range []treediff.Setting{subject.Base, subject.Head} {
		if r.sides[side].Tree == nil || setting.Grains == nil {
			continue
		}
		// The comparison reports a fault.
		if node, err := r.sides[side].Node(ctx, setting, r.comparison.Set); err == nil {
			v[side] = target.Node{ID: node.ID(), Grains: node.Grains, Pillar: node.Pillar}
		}
	}
	return v
}

// takes reports whether the selector is listed on a side, and selects the subject there.
func (v view) takes(s *selector, side int) bool {
	if !s.listed[side] || v[side].Grains == nil {
		return false
	}
	ok, err := s.Match(v[side])
	return ok && err == nil
}

func (v view) takesEither(s *selector) bool { return v.takes(s, 0) || v.takes(s, 1) }

// survey adds the targets that the top files have for a subject, and returns the new ones.
func (r *review) survey(ctx context.Context, v view) []*selector {
	before := len(r.selectors.all)
	for side, node := range slices.Backward(v[:]) {
		if node.Grains == nil {
			continue
		}
		// The comparison reports their faults.
		t, cache := r.sides[side].Tree, r.sides[side].Cache
		settings, _ := top.ReadSettings(t, cache)
		entries, _ := top.Entries(ctx, t, render.Node{Grains: node.Grains, Pillar: node.Pillar}, cache)
		r.selectors.add(entries, side, false, settings.Groups, node.Pillar)
		if file, err := t.Pillar.File(tree.TopName); err == nil {
			entries, _ = top.PillarEntries(ctx, t, render.NewForPillar(t.Pillar, node.Grains, cache), file, cache)
			r.selectors.add(entries, side, true, settings.Groups, node.Pillar)
		}
	}
	return slices.Clone(r.selectors.all[before:])
}

func (ss *selectors) add(entries []top.Entry, side int, ofPillar bool, groups target.Groups, pillar *value.Dict) {
	if len(entries) == 0 || ss.read[&entries[0]] {
		return
	}
	ss.read[&entries[0]] = true
	mask := value.MaskOf(pillar)
	for _, entry := range entries {
		if entry.Target == nil {
			continue
		}
		key := fmt.Sprint(ofPillar, entry.Target.Meaning())
		for _, name := range entry.Target.Nodegroups() {
			key += fmt.Sprintf("%q", groups[name])
		}
		s := ss.byKey[key]
		if s == nil {
			s = &selector{Expr: entry.Target, label: mask.Text(entry.Target.String()), ofPillar: ofPillar, at: place{side, entry.Pos}}
			ss.byKey[key], ss.all = s, append(ss.all, s)
		}
		s.listed[side] = true
		for _, name := range entry.Names {
			if !slices.Contains(s.names[side], name.SLS) {
				s.names[side] = append(s.names[side], name.SLS)
			}
		}
	}
}

// retargeting is an SLS name that a target gives on one side only.
type retargeting struct {
	*selector
	side   int
	others []*selector // those that give it on the other side
}

// retargetings returns the ways in which the top files may select other nodes for an SLS that both sides give.
func (ss *selectors) retargetings() []retargeting {
	type gift struct {
		side     int
		ofPillar bool
		name     string
	}
	givers := map[gift][]*selector{}
	for _, s := range ss.all {
		for side, names := range s.names {
			for _, name := range names {
				givers[gift{side, s.ofPillar, name}] = append(givers[gift{side, s.ofPillar, name}], s)
			}
		}
	}
	var found []retargeting
	for _, s := range ss.all {
		for side, names := range s.names {
			for _, name := range names {
				if others := givers[gift{1 - side, s.ofPillar, name}]; len(others) > 0 && !slices.Contains(s.names[1-side], name) {
					found = append(found, retargeting{s, side, others})
				}
			}
		}
	}
	return found
}

// shows reports whether the subject gets the SLS on that side only.
func (t retargeting) shows(v view) bool {
	return v.takes(t.selector, t.side) && !slices.ContainsFunc(t.others, func(s *selector) bool { return v.takes(s, 1-t.side) })
}

func exprsOf(list []*selector) []*target.Expr {
	exprs := make([]*target.Expr, len(list))
	for i, s := range list {
		exprs[i] = s.Expr
	}
	return exprs
}

// topFiles returns the version's top files that may hold Jinja.
func (v *version) topFiles() []tree.File {
	if v.files == nil {
		return nil
	}
	var found []tree.File
	for _, files := range []tree.Files{v.files.States, v.files.Pillar} {
		if file, err := files.File(tree.TopName); err == nil {
			found = append(found, file)
		}
	}
	return found
}

// hasTemplatedTop reports whether a top file may list other targets for each node.
func (v *version) hasTemplatedTop() bool {
	return slices.ContainsFunc(v.topFiles(), func(file tree.File) bool {
		text, _ := file.Text()
		return strings.Contains(text, "{%") || strings.Contains(text, "{{")
	})
}

// nameUntakenEntries names the changed entries of the top files whose change no subject shows.
func (r *review) nameUntakenEntries(ctx context.Context, subjects []treediff.Subject) {
	entries := slices.DeleteFunc(slices.Clone(r.selectors.all), func(s *selector) bool { return slices.Equal(s.names[0], s.names[1]) })
	// A target may just have been respelt. It has not, if a node can be made up that tells the two sides apart.
	moves := slices.DeleteFunc(r.selectors.retargetings(), func(t retargeting) bool {
		return len(r.examples(r.blank, []*selector{t.selector}, t.others, 1)) == 0
	})
	for _, subject := range subjects {
		if len(entries)+len(moves) == 0 {
			break
		}
		v := r.viewOf(ctx, subject)
		entries, moves = slices.DeleteFunc(entries, v.takesEither), slices.DeleteFunc(moves, func(t retargeting) bool { return t.shows(v) })
	}
	named := map[*selector]bool{}
	for _, s := range entries {
		named[s] = true
		r.leaveOutEntry(s, "This entry of the top file has changed, and no "+r.noun+" matches it."+r.remedy())
	}
	for _, t := range moves {
		if !named[t.selector] {
			r.leaveOutEntry(t.selector, "This target has changed, and no "+r.noun+" is among the nodes that it gains or loses."+r.remedy())
		}
	}
}

func (r *review) leaveOutEntry(s *selector, reason string) {
	r.leaveOut(r.sides[s.at.side], s.at.Pos, s.label, reason)
}
