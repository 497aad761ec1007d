package rotation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"

	"filippo.io/age"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

const (
	reencryptRemedy = "run `kmaster secret reencrypt` in the tree, and then `kmaster apply`"
	applyRemedy     = "run `kmaster apply` in the re-encrypted tree, with any encrypted --set values made anew"
)

// SecretKey is the Kind of the key for the pillar's secrets. The values are in users' trees, so it is they who reissue.
type SecretKey struct {
	Keyring    keys.Keyring
	Assigner   *assign.Assigner
	Dispatcher *dispatch.Dispatcher

	mu    sync.Mutex
	known map[string]bool // by a public key and a revision in use: whether that needs the key
}

// Order is last, since it is the one rotation that waits for a user.
func (*SecretKey) Order() Order { return SecretsOrder }

// List returns the one key.
func (k *SecretKey) List(context.Context) ([]*pb.Key, error) {
	kind, name := pki.SplitKeyID(fsm.SecretKeyID)
	key := k.Keyring.Store.Key(fsm.SecretKeyName)
	sum := sha256.Sum256(key.GetPublic())
	return []*pb.Key{{Kind: kind, Name: name, Fingerprint: hex.EncodeToString(sum[:]), Created: key.GetCreated(), HeldBy: heldByMasters(k.Keyring.Store)}}, nil
}

// Preview says what a phase would do.
func (k *SecretKey) Preview(ctx context.Context, step Step) ([]*pb.RotationEffect, error) {
	switch step.Phase {
	case Trust:
		return []*pb.RotationEffect{{Text: "A new key for secrets is made. Both open values, and `kmaster secret encrypt` uses the new one"}}, nil
	case Drop:
		return []*pb.RotationEffect{{
			Text: "The old key for secrets is deleted. Values that are still encrypted to it, as on other branches and in older revisions, open no more", Warning: true,
		}}, nil
	}
	waits, err := k.waits(ctx, step, k.Keyring.Store.PillarUses())
	if len(waits) == 0 {
		return []*pb.RotationEffect{{Text: "Nothing in use is encrypted to the old key for secrets"}}, err
	}
	var effects []*pb.RotationEffect
	for _, wait := range waits {
		effects = append(effects, &pb.RotationEffect{Text: "It waits for " + wait.What, Names: wait.Names})
		if wait.Remedy != "" {
			effects = append(effects, &pb.RotationEffect{Text: "In this phase, you must " + wait.Remedy, Warning: true})
		}
	}
	return effects, err
}

// Begin makes the new key.
func (k *SecretKey) Begin(_ context.Context, step Step) error {
	if step.Phase != Trust || k.Keyring.Store.SecretKey().GetRotation() == step.Rotation.Id {
		return nil
	}
	key, err := k.Keyring.NewIdentity()
	if err != nil {
		return err
	}
	return k.commit(&storepb.ChangeSecretKey{Rotation: step.Rotation.Id, Change: &storepb.ChangeSecretKey_Add{Add: key}})
}

// Advance waits until nothing needs the old key, and in the last phase drops it.
func (k *SecretKey) Advance(ctx context.Context, step Step) ([]*pb.RotationWait, error) {
	if step.Phase == Trust || k.Keyring.Store.SecretKey().GetPrevious() == nil {
		return nil, nil
	}
	uses := k.Keyring.Store.PillarUses()
	waits, err := k.waits(ctx, step, uses)
	holdsUp := func(wait *pb.RotationWait) bool { return !wait.Offline || !step.Rotation.SkipOffline }
	if err != nil || step.Phase != Drop || slices.ContainsFunc(waits, holdsUp) {
		return waits, err
	}
	drop := &storepb.DropSecretKey{Checked: fsm.DigestOf(uses)}
	if drop.Revisions, err = k.closedByDrop(); err != nil {
		return nil, err
	}
	return waits, k.commit(&storepb.ChangeSecretKey{Rotation: step.Rotation.Id, Change: &storepb.ChangeSecretKey_Drop{Drop: drop}})
}

// Finish has nothing to do.
func (*SecretKey) Finish(context.Context, Step) error { return nil }

func (k *SecretKey) commit(change *storepb.ChangeSecretKey) error {
	return k.Keyring.Store.Commit(&storepb.Command{Change: &storepb.Command_ChangeSecretKey{ChangeSecretKey: change}})
}

// oldKey returns the key that a rotation replaces, which until its first phase is the only one.
func (k *SecretKey) oldKey() (*age.X25519Identity, error) {
	identities, err := keys.Identities(k.Keyring.Store.State, k.Keyring.Seal)
	if err != nil {
		return nil, err
	}
	return identities[len(identities)-1], nil
}

// waits says what still needs the old key.
func (k *SecretKey) waits(ctx context.Context, step Step, uses []fsm.PillarUse) ([]*pb.RotationWait, error) {
	state := k.Keyring.Store.SecretKey()
	begun := state != nil && state.Rotation == step.Rotation.Id
	if begun && state.Previous == nil {
		return nil, nil
	}
	needing, err := k.needing(uses)
	if err == nil && len(needing) > 0 {
		err = k.Dispatcher.Refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	online, offline, jobs, fleetDefault := map[string]bool{}, map[string]bool{}, map[string]bool{}, false
	for _, use := range needing {
		switch {
		case use.Job != "":
			jobs[use.Job] = true
		case use.Node == "":
			fleetDefault = true
		case k.Dispatcher.Online(use.Node):
			online[use.Node] = true
		default:
			offline[use.Node] = true
		}
	}
	var waits []*pb.RotationWait
	add := func(wanted bool, what string, names map[string]bool) {
		if wanted {
			waits = append(waits, &pb.RotationWait{What: what, Names: slices.Sorted(maps.Keys(names))})
		}
	}
	reencrypted := begun && state.Reencrypted
	awaitsTree := step.Rotation.TreeHasSecrets && !reencrypted
	add(awaitsTree, "the tree to be re-encrypted", nil)
	add(fleetDefault, "a fleet default that does not need the old key", nil)
	add(len(online) > 0, "nodes whose desired state needs the old key", online)
	// One remedy serves them all, and an open apply may be just that.
	if last := len(waits) - 1; awaitsTree || last >= 0 && k.Keyring.Store.OpenApply() == "" {
		if waits[last].Remedy = reencryptRemedy; reencrypted {
			waits[last].Remedy = applyRemedy
		}
	}
	add(len(jobs) > 0, "open jobs that need the old key", jobs)
	if add(len(offline) > 0, "offline nodes whose desired state needs the old key", offline); len(offline) > 0 {
		waits[len(waits)-1].Offline = true
	}
	return waits, nil
}

// needing returns the uses whose revision or --set values have a value for the old key.
func (k *SecretKey) needing(uses []fsm.PillarUse) (needing []fsm.PillarUse, err error) {
	key, err := k.oldKey()
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	public, pillars, known := key.Recipient().String(), map[string]bool{}, map[string]bool{}
	for _, use := range uses {
		pillar, revision := use.Pillar(), public+use.Revision
		if _, seen := pillars[pillar]; !seen {
			if pillars[pillar], err = k.needs(use, key, revision); err != nil {
				return nil, fmt.Errorf("cannot tell whether the revision %.12s needs the old key for secrets: %w", use.Revision, err)
			}
			known[revision] = k.known[revision]
		}
		if pillars[pillar] {
			needing = append(needing, use)
		}
	}
	k.known = known
	return needing, nil
}

// needs reads a use's revision only if known has nothing under the given name.
func (k *SecretKey) needs(use fsm.PillarUse, key *age.X25519Identity, name string) (bool, error) {
	if _, seen := k.known[name]; !seen {
		needs, err := k.Assigner.RevisionNeeds(use.Revision, key)
		if err != nil {
			return false, err
		}
		if k.known == nil {
			k.known = map[string]bool{}
		}
		k.known[name] = needs
	}
	if k.known[name] {
		return true, nil
	}
	return k.Assigner.SetNeeds(use, key)
}

// closedByDrop lists the revisions that a rollback could name, and that need the old key.
func (k *SecretKey) closedByDrop() (ids []string, err error) {
	key, err := k.oldKey()
	if err != nil {
		return nil, err
	}
	byPillar := map[string]bool{}
	for _, revision := range k.Keyring.Store.Revisions() {
		if k.Keyring.Store.LastApplied(revision.Id) == nil && !revision.Applied {
			continue
		}
		pillar := revision.Snapshot.GetPillar() + revision.Snapshot.GetPillarData().GetHash()
		if _, seen := byPillar[pillar]; !seen {
			byPillar[pillar], _ = k.Assigner.RevisionNeeds(revision.Id, key) // what cannot be read cannot be gone back to either
		}
		if byPillar[pillar] {
			ids = append(ids, revision.Id)
		}
	}
	return ids, nil
}
