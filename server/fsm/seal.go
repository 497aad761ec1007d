package fsm

import (
	"bytes"
	"cmp"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/sealed"
)

// SealKeyID names seal.key in a rotation.
const SealKeyID = pki.OwnKind + "/seal"

// SealKey returns which key of seal.key is in use, or nil if that has never been rotated.
func (s *State) SealKey() *storepb.SealKeyState {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.sealKey
}

// KeyNames lists the names of the sealed keys.
func (s *State) KeyNames() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return sortedKeys(s.keys)
}

// RemovedMasters counts the masters that have left a cluster, or are leaving.
func RemovedMasters(roster *storepb.Roster) (count int32) {
	for _, member := range roster.GetMembers() {
		if member.Status >= Leaving {
			count++
		}
	}
	return count
}

// NotUnder lists the sealed values that are under another key than the one with an ID, each once.
func (records Snapshot) NotUnder(key []byte) (values [][]byte) {
	listed := map[string]bool{}
	for _, record := range records {
		sealed.Each(record, func(value []byte) {
			if id := string(sealed.ID(value)); !sealed.IsUnder(value, key) && !listed[id] {
				listed[id], values = true, append(values, value)
			}
		})
	}
	return values
}

// checkSealed keeps out what is sealed with an earlier key, so that a rotation has only the state to seal anew.
func (d *data) checkSealed(command *storepb.Command) (err error) {
	if d.sealKey == nil {
		return nil
	}
	sealed.Each(command, func(value []byte) {
		if !sealed.IsUnder(value, d.sealKey.Id) {
			err = wire.WithCode(wire.SealKeyChanged, Refuse("seal.key has been rotated meanwhile"))
		}
	})
	return err
}

// rotationIsAt is rotationIsIn for any phase.
func (d *data) rotationIsAt(id, key string) bool {
	return d.rotationIsIn(id, key, OpenStep(d.latestRotation()).GetPhase())
}

func (c *change) changeSealKey(command *storepb.ChangeSealKey) error {
	if !c.rotationIsAt(command.Rotation, SealKeyID) {
		return Refuse("the rotation %s is not at seal.key", command.Rotation)
	}
	switch change := command.Change.(type) {
	case *storepb.ChangeSealKey_Use:
		return c.useSealKey(command.Rotation, change.Use)
	case *storepb.ChangeSealKey_Reseal:
		return c.reseal(change.Reseal.Sealed)
	case *storepb.ChangeSealKey_RetireOthers:
		if c.sealKey == nil || !bytes.Equal(change.RetireOthers, c.sealKey.Id) || len(c.snapshot().NotUnder(c.sealKey.Id)) > 0 {
			return Refuse("an earlier seal key is still needed")
		}
		c.sealKey = proto.CloneOf(c.sealKey)
		c.sealKey.Alone = true
	}
	return nil
}

func (c *change) useSealKey(rotation string, use *storepb.UseSealKey) error {
	switch {
	case bytes.Equal(use.Id, c.sealKey.GetId()):
	case use.Edition != c.roster.GetEdition(), !bytes.Equal(use.Follows, c.sealKey.GetId()):
		return Refuse("the masters or their key have changed meanwhile")
	default:
		c.sealKey = &storepb.SealKeyState{Id: use.Id, Rotation: rotation, Created: c.now, RemovedMasters: RemovedMasters(c.roster)}
	}
	return nil
}

// reseal builds the state anew from its snapshot, so it reaches every stored value and every index that points to one.
func (c *change) reseal(values [][]byte) error {
	byID := map[string][]byte{}
	for _, value := range values {
		byID[string(sealed.ID(value))] = value
	}
	replacement := func(value []byte) []byte { return byID[string(sealed.ID(value))] }
	rebuilt := newData()
	rebuilt.version = c.version
	for _, record := range c.snapshot()[1:] {
		changes := false
		sealed.Each(record, func(value []byte) { changes = changes || replacement(value) != nil })
		if changes {
			record = proto.CloneOf(record)
			sealed.Replace(record, replacement)
		}
		var err error
		if packed := record.ProtoReflect().GetUnknown(); record.Item == nil { // as the audit log keeps its own
			record = &storepb.Record{}
			err = decodeWhole(packed, record)
		}
		if err = cmp.Or(err, rebuilt.add(record)); err != nil {
			return Refusal(err.Error())
		}
	}
	for _, j := range c.jobList {
		c.touched[j] = true // those who watch it find the new one
	}
	*c.data, c.workflowsTouched = rebuilt, true
	return nil
}
