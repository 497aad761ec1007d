package fsm

import (
	"strings"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	pgpKeyPrefix = "PGP key "
	maxPGPKeys   = 16
)

// PGPKeyName returns the name under which an imported OpenPGP key is among the sealed keys.
func PGPKeyName(fingerprint string) string { return pgpKeyPrefix + fingerprint }

// PGPKeys returns the imported keys, sorted. The public half of each is its fingerprint.
func (s *State) PGPKeys() []*storepb.SealedKey {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.pgpKeys()
}

func (d *data) pgpKeys() (keys []*storepb.SealedKey) {
	for _, name := range sortedKeys(d.keys) {
		if strings.HasPrefix(name, pgpKeyPrefix) {
			keys = append(keys, d.keys[name])
		}
	}
	return keys
}

// changePGPKey replaces a key that is imported again, since it may have a new subkey.
func (c *change) changePGPKey(command *storepb.ChangePGPKey) error {
	name := PGPKeyName(command.Fingerprint)
	switch {
	case c.handled[command.Request] != nil:
		return nil
	case command.Key == nil && c.keys[name] == nil:
		return Refuse("there is no PGP key %.80q: see `kmaster keys list`", command.Fingerprint)
	case command.Key == nil:
		delete(c.keys, name)
	case c.keys[name] == nil && len(c.pgpKeys()) >= maxPGPKeys:
		return Refuse("past the limit of %d PGP keys: remove one with `kmaster keys remove`", maxPGPKeys)
	default:
		c.keys[name] = &storepb.SealedKey{Name: name, Public: command.Key.Public, Sealed: command.Key.Sealed, Created: c.now}
	}
	c.markHandled(command.Request)
	return nil
}

func (c *change) describePGPKey(command *storepb.ChangePGPKey) *pb.AuditEntry {
	entry := &pb.AuditEntry{Action: "keys import", Subject: command.Fingerprint}
	if command.Key == nil {
		entry.Action = "keys remove"
	}
	return unless(c.handled[command.Request] != nil, entry)
}
