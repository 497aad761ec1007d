package diffcmd

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/pillar"
	"kmaster/internal/render"
	"kmaster/internal/shellquote"
	"kmaster/internal/target"
	"kmaster/internal/top"
	"kmaster/internal/tree"
	"kmaster/internal/treediff"
	"kmaster/internal/value"
)

const maxNamedTargets = 10

// noteUnmatched names the targets of the top files that no profile matches, such as those of IDs. Without it,
// a change to what they select would pass as no change.
func (o *options) noteUnmatched(ctx context.Context, r *result, base, head *version, subjects []treediff.Subject) {
	matched := map[string]bool{}
	for _, subject := range subjects {
		if o.matchTargets(ctx, base, subject.Base.Grains, matched) != nil || o.matchTargets(ctx, head, subject.Head.Grains, matched) != nil {
			return // the comparison reports that fault
		}
	}
	maps.DeleteFunc(matched, func(_ string, found bool) bool { return found })
	targets := slices.Sorted(maps.Keys(matched))
	if len(targets) > maxNamedTargets {
		targets = append(targets[:maxNamedTargets], "...")
	}
	if len(targets) > 0 {
		r.note("Not compared, as no profile matches: %s. --inventory compares real nodes.", strings.Join(targets, ", "))
	}
}

// matchTargets enters each target of a version's two top files in matched, as true if this or an earlier profile matches it.
func (o *options) matchTargets(ctx context.Context, v *version, grains *value.Dict, matched map[string]bool) error {
	if v.Tree == nil || grains == nil {
		return nil
	}
	data, err := pillar.Compile(ctx, v.Tree, grains, o.Set, v.Cache)
	if err != nil {
		return err
	}
	node := render.Node{Grains: grains, Pillar: data}
	entries, err := top.Entries(ctx, v.Tree, node, v.Cache)
	if err != nil {
		return err
	}
	if file, err := v.Tree.Pillar.File(tree.TopName); err == nil {
		more, err := top.PillarEntries(ctx, v.Tree, render.NewForPillar(v.Tree.Pillar, grains, v.Cache), file, v.Cache)
		if err != nil {
			return err
		}
		entries = slices.Concat(entries, more)
	}
	mask := value.MaskOf(data)
	for _, entry := range entries {
		if entry.Target.NeedsPillar() {
			continue // a switch that is off; the change that turns it on is compared
		}
		found, err := entry.Target.Match(target.Node{ID: node.ID(), Grains: grains, Pillar: data})
		if err != nil {
			return err
		}
		name := shellquote.Quote(mask.Text(entry.Target.String()))
		matched[name] = matched[name] || found
	}
	return nil
}
