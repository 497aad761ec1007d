package keys

import (
	"crypto/sha256"
	"slices"
	"sync"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
	"kmaster/server/pgp"
)

// maxKeptPlain bounds the memory of a PGPOpener, in which each value counts for keptOverhead too.
const maxKeptPlain, keptOverhead = 16 << 20, 128

// SealPGPKey checks a private OpenPGP key, and returns it as it is to be committed.
func (k Keyring) SealPGPKey(data []byte) (*storepb.SealedKey, error) {
	key, err := pgp.ParseKey(data)
	if err != nil {
		return nil, err
	}
	name := fsm.PGPKeyName(key.Fingerprint)
	return &storepb.SealedKey{Name: name, Public: []byte(key.Fingerprint), Sealed: k.Seal.Seal(name, data)}, nil
}

// PGPOpener decrypts with the imported keys. It keeps the values, since RSA is too slow to repeat for each node.
// The zero value is ready, and safe for concurrent use.
type PGPOpener struct {
	mu     sync.Mutex
	stored []*storepb.SealedKey
	ring   *pgpRing
}

// pgpRing is one set of keys, and what it has opened.
type pgpRing struct {
	keys  []*pgp.Key
	plain map[[sha256.Size]byte]string
	size  int
}

// Decrypt returns the value in a message.
func (o *PGPOpener) Decrypt(state *fsm.State, seal *SealKey, message []byte) (string, error) {
	hash := sha256.Sum256(message)
	o.mu.Lock()
	err := o.load(state.PGPKeys(), seal)
	if err != nil {
		o.mu.Unlock()
		return "", err
	}
	ring := o.ring
	plain, known := ring.plain[hash]
	o.mu.Unlock()
	if known {
		return plain, nil
	}
	if plain, err = pgp.Decrypt(message, ring.keys); err != nil {
		return "", err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if ring.size += len(plain) + keptOverhead; ring.size > maxKeptPlain {
		clear(ring.plain)
		ring.size = len(plain) + keptOverhead
	}
	ring.plain[hash] = plain
	return plain, nil
}

// load starts afresh if the keys have changed. A stored record is only ever replaced, so its address tells.
func (o *PGPOpener) load(stored []*storepb.SealedKey, seal *SealKey) error {
	if o.ring != nil && slices.Equal(stored, o.stored) {
		return nil
	}
	ring := &pgpRing{plain: map[[sha256.Size]byte]string{}}
	for _, one := range stored {
		data, err := seal.Open(one.Name, one.Sealed)
		if err != nil {
			return err
		}
		key, err := pgp.ParseKey(data)
		if err != nil {
			return err
		}
		ring.keys = append(ring.keys, key)
	}
	o.stored, o.ring = stored, ring
	return nil
}
