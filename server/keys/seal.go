package keys

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"kmaster/internal/base/durable"
	"kmaster/server/fsm"
	"kmaster/server/sealed"
)

// firstFormatPurposes are those for which a value may have been sealed without saying so, besides the names of keys.
// Nothing is added to them, since only cluster version 1 seals in that format.
var firstFormatPurposes = []string{
	"CA key", "--set values", "arguments of an exec", "arguments of a call", "job of a workflow's step", "texts of a workflow's steps",
}

// SealKey seals and opens data with AES-256-GCM. It is a master's seal.key, which during a rotation has several keys.
type SealKey struct {
	path  string
	state *fsm.State // says which key is in use; see Follow

	writing sync.Mutex // held to change keys, and by those who need them to stay
	keys    atomic.Pointer[[]aesKey]
	dropped atomic.Pointer[[]aesKey] // see DropOthers
}

// Follow makes a state choose the key and the format that seal. It must come before the key is shared.
func (k *SealKey) Follow(state *fsm.State) { k.state = state }

// inUse returns the place among keys of the one that seals. A state that lags may name one that has been dropped.
func (k *SealKey) inUse(keys []aesKey) int {
	if k.state == nil {
		return 0
	}
	return max(0, indexOfKey(keys, k.state.SealKey().GetId()))
}

// ID returns that of the key that seals, which tells nothing of the key.
func (k *SealKey) ID() []byte {
	keys := *k.keys.Load()
	return keys[k.inUse(keys)].id
}

// Seal encrypts data. It opens only for the same purpose, so one sealed thing cannot pass for another.
func (k *SealKey) Seal(purpose string, data []byte) []byte {
	keys, nonce := *k.keys.Load(), make([]byte, sealed.NonceSize)
	rand.Read(nonce)
	value := keys[k.inUse(keys)].seal(purpose, nonce, data)
	if k.state != nil && k.state.ClusterVersion() < 2 {
		value.Key = nil
	}
	return value.Bytes()
}

// Open undoes Seal.
func (k *SealKey) Open(purpose string, data []byte) ([]byte, error) {
	if len(data) > 0 && data[0] > sealed.Format {
		return nil, durable.CheckVersion("the sealed "+purpose, "kmaster", int(data[0]), sealed.Format)
	}
	value, ok := sealed.Parse(data)
	if !ok {
		return nil, fmt.Errorf("the sealed %s is damaged", purpose)
	}
	for _, key := range slices.Concat(*k.keys.Load(), *k.dropped.Load()) {
		if value.Key != nil && !bytes.Equal(value.Key, key.id) {
			continue
		}
		if opened, err := key.aead.Open(nil, value.Nonce, value.Ciphertext, []byte(purpose)); err == nil {
			return opened, nil
		}
	}
	return nil, errors.New("seal.key does not open the " + purpose + ": it is another cluster's key, an earlier one, or damaged. " + SealKeyRemedy)
}

// Reseal returns a value under the key in use, or nil if it is under that already. Every master arrives at the same bytes.
func (k *SealKey) Reseal(data []byte) ([]byte, error) {
	keys := *k.keys.Load()
	key := keys[k.inUse(keys)]
	if sealed.IsUnder(data, key.id) {
		return nil, nil
	}
	value, _ := sealed.Parse(data) // Open says what is wrong
	purposes := []string{value.Purpose}
	if value.Key == nil {
		purposes = slices.Concat(firstFormatPurposes, k.state.KeyNames())
	}
	for _, purpose := range purposes {
		if opened, err := k.Open(purpose, data); err == nil {
			// A nonce must not meet other data under one key, and this one has only ever met this data.
			return key.seal(purpose, value.Nonce, opened).Bytes(), nil
		}
	}
	return nil, errors.New("seal.key does not open a stored value: it is another cluster's key, an earlier one, or damaged. " + SealKeyRemedy)
}
