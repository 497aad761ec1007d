package rotation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// Preview implements Kind.
func (t *Tree) Preview(ctx context.Context, step Step) (effects []*pb.RotationEffect, err error) {
	settings, err := t.settings(ctx)
	if err != nil {
		return nil, err
	}
	reach := t.reachOf(step)
	if step.Rotation.Id == "" { // an open rotation must be able to end
		if err := settings.requireEntries(step.Keys, reach.holders); err != nil {
			return nil, err
		}
	}
	for _, id := range step.Keys {
		effects = append(effects, &pb.RotationEffect{Text: whatHappens(t.Store.TreeKey(id), step.Phase), Names: reach.holders[id]})
	}
	effects = append(effects, reach.restarts()...)
	for _, sls := range settings.hooks(step) {
		if _, err := t.draftHook(ctx, settings.source, sls); err != nil {
			return nil, fmt.Errorf("the workflow %s, which is to follow the phase %s: %w", sls, pki.PhaseName(step.Phase), err)
		}
		effects = append(effects, &pb.RotationEffect{Text: "Then the workflow " + sls + " runs"})
	}
	if step.Phase == Drop {
		effects = append(effects, t.losses(step, settings)...)
	}
	if open := fsm.OpenStep(step.Rotation); step.Phase != Trust && (step.Phase != open.Phase || !fsm.IsTreeStep(open)) {
		return effects, nil
	}
	// The rest is said once, with the first phase that is left.
	var nodes []string
	for _, id := range step.Keys {
		for _, holder := range t.Store.KeyHolders(id) {
			nodes = append(nodes, holder.Node)
		}
	}
	nodes = sets.Union(nodes)
	if err := t.refuseOldMinions(ctx, nodes); err != nil {
		return nil, err
	}
	return append(effects, t.offline(step, nodes)...), nil
}

// refuseOldMinions asks only the nodes that are online. An old one that returns later fails its job, which says why.
func (t *Tree) refuseOldMinions(ctx context.Context, nodes []string) error {
	stale, err := t.Dispatcher.RefreshGrains(ctx, nodes)
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !stale[node].TooOld })
	if len(old) == 0 {
		return nil
	}
	names := strings.Join(old[:min(len(old), maxWaitNames)], ", ")
	if len(old) > maxWaitNames {
		names += fmt.Sprintf(" and %d more", len(old)-maxWaitNames)
	}
	return fmt.Errorf("rotating a key needs a newer kminion on %s", names)
}

func whatHappens(key fsm.TreeKey, phase pb.RotationPhase) string {
	texts := [...]string{"A new %s is trusted beside the old", "The new %s signs", "The old %s is no longer trusted"}
	if kind, _ := pki.SplitKeyID(key.Id); kind == pki.CAKind {
		texts[1] = "The new %s signs, and each of its certificates is issued anew, with a new private key"
	} else if key.Signer().GetSymmetric() {
		texts = [...]string{"A new %s can be read with, beside the old", "The new %s encrypts", "The old %s is retired, and kept only to read old data"}
	}
	return fmt.Sprintf(texts[phase-Trust], key.Id)
}

// reach is the nodes of a step, by what they have said at their last apply.
type reach struct {
	holders   map[string][]string // by key
	reactions map[string][]string // by node
	unsure    []string
}

func (t *Tree) reachOf(step Step) reach {
	r := reach{holders: map[string][]string{}, reactions: map[string][]string{}}
	for _, id := range step.Keys {
		// A retired version stays where it is.
		stays := step.Phase == Drop && t.Store.TreeKey(id).Signer().GetSymmetric()
		for _, holder := range t.holders(id) {
			r.holders[id] = append(r.holders[id], holder.Node)
			if len(holder.Unsure) > 0 {
				r.unsure = append(r.unsure, holder.Node)
			}
			for _, use := range holder.Uses {
				if step.Phase == Reissue {
					r.reactions[holder.Node] = sets.Union(r.reactions[holder.Node], use.OnReissue)
				} else if !stays {
					r.reactions[holder.Node] = sets.Union(r.reactions[holder.Node], use.OnTrust)
				}
			}
		}
	}
	return r
}

// restarts groups the nodes on which the same states react.
func (r reach) restarts() (effects []*pb.RotationEffect) {
	alike := map[string][]string{}
	for node, states := range r.reactions {
		if len(states) > 0 {
			text := strings.Join(states, ", ")
			alike[text] = append(alike[text], node)
		}
	}
	for _, states := range slices.Sorted(maps.Keys(alike)) {
		effects = append(effects, &pb.RotationEffect{Text: "These restart or react: " + states, Names: sets.Union(alike[states])})
	}
	if len(r.unsure) > 0 {
		effects = append(effects, &pb.RotationEffect{Text: "What restarts is unknown until the next apply", Names: sets.Union(r.unsure)})
	}
	return effects
}

func (t *Tree) offline(step Step, nodes []string) []*pb.RotationEffect {
	text := "The rotation waits for offline nodes, and restarts nothing meanwhile; --skip-offline leaves them out"
	if step.Rotation.SkipOffline {
		text = "Offline nodes are left out, and their services may be cut off until they return and catch up"
	}
	if nodes = slices.DeleteFunc(nodes, t.Dispatcher.Online); len(nodes) == 0 {
		return nil
	}
	return []*pb.RotationEffect{{Text: text, Names: nodes, Warning: true}}
}

// losses says what the rotation cannot carry over.
func (t *Tree) losses(step Step, settings treeSettings) (effects []*pb.RotationEffect) {
	warn := func(format string, args ...any) {
		effects = append(effects, &pb.RotationEffect{Text: fmt.Sprintf(format, args...), Warning: true})
	}
	var unexplained []string
	for _, id := range step.Keys {
		switch key := t.Store.TreeKey(id); {
		case len(key.Retired) >= fsm.MaxRetired:
			warn("Version %d of %s is forgotten, since at most %d retired ones are kept", key.Retired[0], id, fsm.MaxRetired)
		case settings.keys[id].Breaks == "" && !key.Signer().GetSymmetric():
			unexplained = append(unexplained, id)
		}
		if breaks := settings.keys[id].Breaks; breaks != "" {
			warn("With %s, this stops working: %s", id, strings.TrimSuffix(breaks, "."))
		}
	}
	if len(unexplained) > 0 {
		warn("What no state keeps stops working, if it trusts only the old %s or was signed by it", strings.Join(unexplained, " or "))
	}
	warn("Earlier backups lack the new keys, so take one with `kmaster backup` afterwards")
	return effects
}
