package fsm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/sealed"
)

const (
	// SecretKeyID names the key for the pillar's secrets in a rotation.
	SecretKeyID = pki.OwnKind + "/secrets"
	// SecretKeyName names that key among the sealed keys.
	SecretKeyName = "key of the pillar's secrets"
	// ReencryptAction is what the audit log calls re-encrypting, which is open to operators.
	ReencryptAction = "secret reencrypt"

	keptRecipients = 16
)

// SecretKeys returns the keys that open the pillar's secrets, newest first.
func (s *State) SecretKeys() []*storepb.SealedKey {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc([]*storepb.SealedKey{s.keys[SecretKeyName], s.secretKey.GetPrevious()}, func(key *storepb.SealedKey) bool { return key == nil })
}

// SecretKey returns what rotations have made of the key for secrets, or nil if there has been none.
func (s *State) SecretKey() *storepb.SecretKeyState {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.secretKey
}

func (c *change) changeSecretKey(command *storepb.ChangeSecretKey) error {
	if !c.rotationIsAt(command.Rotation, SecretKeyID) {
		return Refuse("the rotation %s is not at the key for secrets", command.Rotation)
	}
	state := cmp.Or(proto.CloneOf(c.secretKey), &storepb.SecretKeyState{})
	switch change := command.Change.(type) {
	case *storepb.ChangeSecretKey_Add:
		if state.Previous != nil || state.Rotation == command.Rotation {
			return nil
		}
		state.Rotation, state.Previous, state.Reencrypted = command.Rotation, c.keys[SecretKeyName], false
		state.FormerRecipients = append(state.FormerRecipients[max(0, len(state.FormerRecipients)+1-keptRecipients):], string(state.Previous.GetPublic()))
		change.Add.Created = c.now
		c.keys[SecretKeyName] = change.Add
	case *storepb.ChangeSecretKey_Reencrypted:
		state.Reencrypted = state.Reencrypted || change.Reencrypted == string(c.keys[SecretKeyName].GetPublic())
	case *storepb.ChangeSecretKey_Drop:
		if state.Previous == nil {
			return nil
		}
		if !bytes.Equal(change.Drop.Checked, DigestOf(c.pillarUses())) {
			return Refuse("the revisions in use have changed meanwhile")
		}
		state.Previous = nil
		state.ClosedRevisions = slices.DeleteFunc(sets.Union(state.ClosedRevisions, change.Drop.Revisions), func(id string) bool { return c.revisions[id] == nil })
	}
	c.secretKey = state
	return nil
}

// PillarUse is a revision and --set values from which a master may yet have to make a pillar, and on whose behalf.
// If that is neither a node nor a job, it is the fleet default.
type PillarUse struct {
	Revision  string
	SealedSet []byte
	// SealedStep is a step of a workflow, with --set values of its own.
	SealedStep []byte
	Node, Job  string
}

// PillarUses lists the pillars of the fleet default, of the nodes, and of open jobs and workflows, with those that an undo would bring back.
func (s *State) PillarUses() []PillarUse {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.pillarUses()
}

func (d *data) pillarUses() (uses []PillarUse) {
	add := func(node, job string, hotfixes []*storepb.Hotfix, sources ...*storepb.Desired) {
		for _, hotfix := range hotfixes {
			sources = append(sources, hotfix.Desired)
		}
		for _, source := range sources {
			if source.GetRevision() != "" {
				uses = append(uses, PillarUse{Revision: source.Revision, SealedSet: source.SealedSet, Node: node, Job: job})
			}
		}
	}
	add("", "", nil, d.fleetDefault)
	for id, node := range d.nodes {
		add(id, "", node.Hotfixes, node.Desired, node.Begun)
		if before := node.Undoable; d.jobs[before.GetJob()] != nil && d.jobs[before.Job].record.Finished == nil {
			add("", before.Job, before.Hotfixes, before.Desired, before.Begun)
		}
	}
	for _, j := range d.jobList {
		if j.record.Finished != nil && len(j.open) == 0 {
			continue
		}
		revision, _ := j.kind.needs(j.record.Spec)
		add("", j.record.Id, nil, &storepb.Desired{Revision: revision, SealedSet: j.record.SealedSet}, j.record.RolloutState.GetDefaultBefore())
		for _, to := range j.record.Destinations {
			add("", j.record.Id, nil, to.Desired)
		}
	}
	for _, w := range d.openWorkflows {
		for _, step := range w.steps {
			uses = append(uses, PillarUse{Revision: w.record.Spec.GetRevision(), SealedStep: step.GetJob().GetSealedSpec(), Job: w.record.Id})
		}
	}
	return uses
}

// Pillar is the same for the uses of one pillar, whoever they are for.
func (u PillarUse) Pillar() string {
	return fmt.Sprintf("%s %x %x", u.Revision, sealed.ID(u.SealedSet), sealed.ID(u.SealedStep))
}

// DigestOf changes when another pillar comes into use, or one goes out of it.
func DigestOf(uses []PillarUse) []byte {
	pillars := map[string]bool{}
	for _, use := range uses {
		pillars[use.Pillar()] = true
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", sortedKeys(pillars)))
	return sum[:]
}
