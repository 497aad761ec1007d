package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// MaxRetired bounds the versions of a symmetric key that are kept to read old data.
const MaxRetired = 64

var storedPrefixes = map[string]string{pki.CAKind: "CA ", pki.SharedKind: "shared key "}

// StoredKeyName returns the name under which the state holds a version of a tree's key.
func StoredKeyName(id string, version uint32) string {
	kind, name := pki.SplitKeyID(id)
	if version > 1 {
		name += fmt.Sprintf(", version %d", version)
	}
	return storedPrefixes[kind] + name
}

// TreeKey is a named CA or a shared key at one moment.
type TreeKey struct {
	*storepb.KeyVersions
	Stored map[uint32]*storepb.SealedKey // the trusted and retired versions; empty if the key is not made yet
}

// Signer returns the version that signs or encrypts, or nil if the key is not made yet.
func (k TreeKey) Signer() *storepb.SealedKey { return k.Stored[k.Current] }

// Next returns the number that a new version would have.
func (k TreeKey) Next() uint32 { return slices.Max(k.Trusted) + 1 }

// TrustedPublic returns the certificates or public keys that are trusted, oldest first.
func (k TreeKey) TrustedPublic() (public [][]byte) {
	for _, version := range k.Trusted {
		if stored := k.Stored[version]; stored != nil {
			public = append(public, stored.Public)
		}
	}
	return public
}

// Symmetric returns the versions of a symmetric key without their secrets: the one to write with, and then the newest first.
func (k TreeKey) Symmetric() (versions []*pb.SymmetricVersion) {
	others := slices.DeleteFunc(slices.Concat(k.Retired, k.Trusted), func(number uint32) bool { return number == k.Current })
	for _, number := range slices.Backward(append(others, k.Current)) {
		if stored := k.Stored[number]; stored != nil {
			versions = append(versions, &pb.SymmetricVersion{Number: number, Fingerprint: stored.Public, Retired: slices.Contains(k.Retired, number)})
		}
	}
	return versions
}

// TreeKey returns a named CA or a shared key by its ID.
func (s *State) TreeKey(id string) TreeKey {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.treeKey(id)
}

func (d *data) treeKey(id string) TreeKey {
	key := TreeKey{
		KeyVersions: cmp.Or(d.keyVersions[id], &storepb.KeyVersions{Id: id, Current: 1, Trusted: []uint32{1}}),
		Stored:      map[uint32]*storepb.SealedKey{},
	}
	for _, version := range slices.Concat(key.Retired, key.Trusted) {
		if stored := d.keys[StoredKeyName(id, version)]; stored != nil {
			key.Stored[version] = stored
		}
	}
	return key
}

// TreeKeyIDs lists the named CAs and shared keys that have been made, sorted.
func (s *State) TreeKeyIDs() (ids []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for stored := range s.keys {
		for kind, prefix := range storedPrefixes {
			// A tree's names have no space, unlike the rest of "CA key" and "CA web, version 2".
			if name, found := strings.CutPrefix(stored, prefix); found && !strings.Contains(name, " ") {
				ids = append(ids, pki.KeyID(kind, name))
			}
		}
	}
	return sets.Union(ids, sortedKeys(s.keyVersions))
}

// createKey keeps the first key of a name.
func (c *change) createKey(key *storepb.SealedKey) {
	if c.keys[key.Name] != nil {
		return
	}
	if c.version >= 2 {
		key.Created = c.now
	}
	c.keys[key.Name] = key
}

// advanceKeys makes a tree's keys enter a phase together, so that one job takes them all to a node.
func (c *change) advanceKeys(rotation *pb.Rotation, ids []string) error {
	phase := OpenStep(rotation).Phase
	var due []TreeKey
	for _, id := range ids {
		key := c.treeKey(id)
		switch {
		case !c.rotationIsIn(rotation.Id, id, phase), key.Rotation == rotation.Id && key.Phase >= phase:
		case phase == pb.RotationPhase_ROTATION_PHASE_TRUST && c.keys[StoredKeyName(id, key.Next())] == nil:
			return Refuse("the new version of %s is not made yet", id)
		default:
			due = append(due, key)
		}
	}
	if len(due) > 0 {
		c.keysVersion++
	}
	for _, key := range due {
		versions := proto.CloneOf(key.KeyVersions)
		versions.Rotation, versions.Phase, versions.Changed = rotation.Id, phase, c.keysVersion
		switch phase {
		case pb.RotationPhase_ROTATION_PHASE_TRUST:
			versions.Trusted = append(versions.Trusted, key.Next())
		case pb.RotationPhase_ROTATION_PHASE_REISSUE:
			versions.Current = slices.Max(versions.Trusted)
		default:
			c.dropOldVersions(versions, key.Signer().GetSymmetric())
		}
		c.keyVersions[key.Id] = versions
	}
	return nil
}

func (c *change) dropOldVersions(versions *storepb.KeyVersions, retire bool) {
	old := slices.DeleteFunc(slices.Concat(versions.Retired, versions.Trusted), func(version uint32) bool { return version == versions.Current })
	gone := len(old)
	if retire {
		gone = max(0, len(old)-MaxRetired)
	}
	for _, version := range old[:gone] {
		delete(c.keys, StoredKeyName(versions.Id, version))
	}
	versions.Trusted, versions.Retired = []uint32{versions.Current}, old[gone:]
}
