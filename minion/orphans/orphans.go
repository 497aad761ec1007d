package orphans

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/minion/engine"
	"kmaster/minion/host"
)

// pruneFunction is the function of the states that report a removal.
const pruneFunction = "orphan.pruned"

const mayBeManaged = "an unknown state may still manage it"

// ReportOrphans lists the orphans in the result of a run, and removes them if asked to. It does nothing unless the
// run was of the whole top file and succeeded: only then is it known what the revision manages.
func (r *Tracker) ReportOrphans(ctx context.Context, result *engine.Result, rendering Rendering, prune bool) error {
	node := &result.Node
	r.dependencies = result.Dependencies
	if !r.seeking || node.Status != report.NodeOK && node.Status != report.NodeChanged {
		return nil
	}
	orphans, err := r.find(ctx, rendering)
	if err != nil {
		node.Warnings = append(node.Warnings, diag.At(diag.Pos{}, "orphans are neither listed nor pruned: %v", err))
		return nil
	}
	reasons := r.reasonsToKeep(ctx, orphans)
	for i, e := range orphans {
		if !prune && r.uncertain[e.Path] {
			reasons[i] = cmp.Or(reasons[i], mayBeManaged)
		}
		node.Orphans = append(node.Orphans, report.Orphan{
			Path: cmp.Or(e.Shown, e.Path), Type: e.kind(), State: cmp.Or(e.Label, e.ID), SLS: e.SLS, Kept: reasons[i],
		})
	}
	if prune {
		err = r.prune(ctx, node, orphans)
		node.DeriveStatus()
	}
	return err
}

// find returns the orphans, each folder after what it holds.
func (r *Tracker) find(ctx context.Context, rendering Rendering) ([]entry, error) {
	claims := r.seen(rendering)
	var orphans []entry
	for _, e := range r.Ledger.entries() {
		if !claims.paths[e.Path] && e.Top {
			orphans = append(orphans, e)
		}
	}
	r.markInTop()
	if len(orphans) == 0 {
		return nil, nil
	}
	r.addMentioned(claims, rendering)
	r.followLinks(claims)
	orphans = slices.DeleteFunc(orphans, func(e entry) bool {
		if claims.cover(e) {
			return true
		}
		// Behind a folder that has become a link, the path is another file.
		folder, resolveErr := r.Host.View().Resolve(path.Dir(e.Path))
		_, err := r.Host.View().Lstat(e.Path)
		return r.forgetIf(host.IsMissing(err) || resolveErr == nil && folder != path.Dir(e.Path), e)
	})
	packaged, err := packagedAmong(ctx, r.Host.View(), orphans)
	orphans = slices.DeleteFunc(orphans, func(e entry) bool { return r.forgetIf(packaged[e.Path], e) })
	slices.SortFunc(orphans, func(a, b entry) int { return strings.Compare(b.Path, a.Path) })
	r.uncertain = map[string]bool{}
	for _, e := range orphans {
		if r.uncertain[e.Path] || claims.unsure.covers(e) {
			r.uncertain[e.Path], r.uncertain[path.Dir(e.Path)] = true, true
		}
	}
	return orphans, err
}

func (r *Tracker) forgetIf(lost bool, e entry) bool {
	if lost && !r.DryRun {
		r.Ledger.forget(e.Path)
	}
	return lost
}

// markInTop hands to the top file what was made by a named SLS, once the same state is part of the top file.
func (r *Tracker) markInTop() {
	var inTop map[stateKey]bool
	for _, e := range r.Ledger.entries() {
		if e.Top || r.DryRun {
			continue
		}
		if inTop == nil {
			inTop = map[stateKey]bool{}
			for _, used := range r.dependencies {
				inTop[stateKey{used.Chunk.SLS, used.Chunk.Name}] = true
			}
		}
		e.Top = inTop[stateKey{e.SLS, e.Name}]
		if e.Top {
			r.Ledger.put(e)
		}
	}
}

// reasonsToKeep says for each orphan why it must stay, or "".
func (r *Tracker) reasonsToKeep(ctx context.Context, orphans []entry) []string {
	reasons, leaving := make([]string, len(orphans)), map[string]bool{}
	for i, e := range orphans {
		reasons[i] = r.whyKeep(ctx, e, leaving)
		leaving[e.Path] = reasons[i] == ""
	}
	return reasons
}

func (r *Tracker) whyKeep(ctx context.Context, e entry, leaving map[string]bool) string {
	view := r.Host.View()
	now, err := pathStateOf(view, e.Path)
	switch {
	case len(r.dependencies) == 0:
		return "this node has no states at all, which may be a mistake in the top file"
	case err != nil:
		return "it cannot be read"
	case e.differsIn(now) != "":
		return "its " + e.differsIn(now) + " has been modified"
	case now.Mode.IsDir():
		names, err := view.ReadDir(e.Path)
		if err != nil || slices.ContainsFunc(names, func(name string) bool { return !leaving[path.Join(e.Path, name)] }) {
			return "it is not empty"
		}
	}
	return whyUnitStays(ctx, view, e.Path)
}

// prune removes files and links first. Folders follow in a flush of their own, and only if they are empty then,
// because removing a folder takes along whatever has appeared in it.
func (r *Tracker) prune(ctx context.Context, node *report.Node, orphans []entry) (err error) {
	for _, folders := range []bool{false, true} {
		for i, e := range orphans {
			if err == nil && node.Orphans[i].Kept == "" && e.Mode.IsDir() == folders {
				err = r.remove(ctx, e, &node.Orphans[i], len(node.States)+i)
			}
		}
		err = cmp.Or(err, r.Host.Flush())
	}
	watchers := r.globWatchers()
	for i, e := range orphans {
		_, statErr := r.Host.View().Lstat(e.Path)
		if orphan := &node.Orphans[i]; orphan.Kept == "" && r.forgetIf(host.IsMissing(statErr), e) {
			orphan.Pruned = true
			node.States = append(node.States, r.stateOf(*orphan, r.uncertain[e.Path]))
			node.Warnings = append(node.Warnings, pruneWarnings(e, watchers)...)
		}
	}
	if err != nil {
		return fmt.Errorf("pruning stopped: %w", err)
	}
	return nil
}

func (r *Tracker) remove(ctx context.Context, e entry, orphan *report.Orphan, number int) error {
	draft := r.Host.Draft()
	if e.Mode.IsDir() {
		if names, err := draft.ReadDir(e.Path); err != nil || len(names) > 0 {
			orphan.Kept = "it is not empty"
			return err
		}
	}
	if err := cmp.Or(context.Cause(ctx), draft.Propose(host.Remove{Path: e.Path})); err != nil {
		return err
	}
	_, err := r.Host.Accept(ctx, draft, number)
	return err
}

func (r *Tracker) stateOf(orphan report.Orphan, uncertain bool) report.State {
	state := report.State{
		ID: orphan.Path, SLS: orphan.SLS, Function: pruneFunction, Name: orphan.Path, Status: report.Changed,
		Comment: "Remove the " + orphan.Type + ", which no state manages any more", Changes: report.Changes{"removed": orphan.Path},
	}
	if uncertain {
		state.Status, state.Comment = report.Unknown, "Cannot know: "+mayBeManaged+". "+state.Comment
	} else if r.Host.View().HasUnknownEffects(host.PackageContents) {
		state.Status, state.Comment = report.Unknown, "Cannot know: an earlier package change may take it over. "+state.Comment
	}
	return state
}
