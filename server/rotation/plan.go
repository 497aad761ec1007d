package rotation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	"kmaster/internal/base/suggest"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// maxNames bounds a request.
const maxNames = 1000

// Kinds is every kind of key that a master has.
type Kinds []Kind

// listedKey is a key with its kind.
type listedKey struct {
	*pb.Key
	id string
	of int // the index of its kind
}

// list returns the keys in the order in which they are rotated.
func (kinds Kinds) list(ctx context.Context) (all []listedKey, err error) {
	for i, kind := range kinds {
		keys, err := kind.List(ctx)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			all = append(all, listedKey{key, pki.KeyID(key.Kind, key.Name), i})
		}
	}
	slices.SortFunc(all, func(a, b listedKey) int {
		return cmp.Or(cmp.Compare(kinds[a.of].Order(), kinds[b.of].Order()), cmp.Compare(a.id, b.id))
	})
	return all, nil
}

// List returns every key, in the order in which `--all` takes them.
func (kinds Kinds) List(ctx context.Context) (keys []*pb.Key, err error) {
	all, err := kinds.list(ctx)
	for _, key := range all {
		keys = append(keys, key.Key)
	}
	return keys, err
}

// Plan returns the rotation that a request asks for. If that is the open one, it is a copy with the request's flags,
// and otherwise it has no ID.
func (kinds Kinds) Plan(ctx context.Context, selection *pb.KeySelection, latest *pb.Rotation, caller string) (*pb.Rotation, error) {
	all, err := kinds.list(ctx)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(all, selection)
	if err != nil {
		return nil, err
	}
	rotation := &pb.Rotation{Steps: kinds.stepsFor(chosen), All: selection.All, TreeHasSecrets: selection.TreeHasSecrets, User: caller}
	if fsm.OpenStep(latest) != nil {
		same := latest.All && rotation.All || slices.Equal(pki.RotatedKeys(latest), pki.RotatedKeys(rotation))
		if !same {
			return nil, fmt.Errorf("another rotation is still open, and must end first: `%s` follows or resumes it", pki.RotateCommand(latest))
		}
		rotation = proto.CloneOf(latest)
	}
	rotation.SkipOffline, rotation.AwaitedUser = selection.SkipOffline, ""
	if selection.AwaitCaller {
		rotation.AwaitedUser = caller
	}
	return rotation, nil
}

// choose keeps the order of all.
func choose(all []listedKey, selection *pb.KeySelection) ([]listedKey, error) {
	switch names := selection.GetNames(); {
	case selection.GetAll() == (len(names) > 0):
		return nil, errors.New("name some keys, or pass --all")
	case len(names) > maxNames:
		return nil, fmt.Errorf("past the limit of %d names", maxNames)
	case selection.All:
		return all, nil
	}
	var ids []string
	for _, name := range selection.Names {
		id, err := find(all, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return slices.DeleteFunc(all, func(key listedKey) bool { return !slices.Contains(ids, key.id) }), nil
}

// find takes an ID, or a name that only one key has.
func find(all []listedKey, name string) (string, error) {
	var found, known []string
	for _, key := range all {
		known = append(known, key.Name, key.id)
		if name == key.Name || name == key.id {
			found = append(found, key.id)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("there is no key %.80q%s", name, cmp.Or(suggest.DidYouMean(name, sets.Union(known)), ": see `kmaster keys list`"))
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("several keys have the name %s: write %s", name, strings.Join(found, " or "))
}

func (kinds Kinds) stepsFor(chosen []listedKey) (steps []*pb.RotationStep) {
	for len(chosen) > 0 {
		var ids []string
		for order := kinds[chosen[0].of].Order(); len(chosen) > 0 && kinds[chosen[0].of].Order() == order; chosen = chosen[1:] {
			ids = append(ids, chosen[0].id)
		}
		for _, phase := range []pb.RotationPhase{Trust, Reissue, Drop} {
			steps = append(steps, &pb.RotationStep{Phase: phase, Keys: ids})
		}
	}
	return steps
}

// part is what one kind has to do in a step.
type part struct {
	kind Kind
	step Step
}

// partsOf divides a step among the kinds of its keys.
func (kinds Kinds) partsOf(all []listedKey, rotation *pb.Rotation, step *pb.RotationStep) (parts []part, err error) {
	byKind := make([][]string, len(kinds))
	for _, id := range step.Keys {
		at := slices.IndexFunc(all, func(key listedKey) bool { return key.id == id })
		if at < 0 {
			return nil, fmt.Errorf("this master does not know the key %s", id)
		}
		byKind[all[at].of] = append(byKind[all[at].of], id)
	}
	for i, ids := range byKind {
		if len(ids) > 0 {
			parts = append(parts, part{kinds[i], Step{Rotation: rotation, Phase: step.Phase, Keys: ids}})
		}
	}
	return parts, nil
}

// Preview says what the steps that have not ended would do, or why the rotation cannot go ahead.
func (kinds Kinds) Preview(ctx context.Context, rotation *pb.Rotation) (phases []*pb.PhasePreview, err error) {
	all, err := kinds.list(ctx)
	if err != nil {
		return nil, err
	}
	for _, step := range rotation.Steps[rotation.Position:] {
		parts, err := kinds.partsOf(all, rotation, step)
		if err != nil {
			return nil, err
		}
		phase := &pb.PhasePreview{Phase: step.Phase, Keys: step.Keys}
		for _, p := range parts {
			effects, err := p.kind.Preview(ctx, p.step)
			if err != nil {
				return nil, err
			}
			phase.Effects = append(phase.Effects, effects...)
		}
		phases = append(phases, phase)
	}
	return phases, nil
}
