// Package keys encrypts what must not be in clear in the replicated state, with a key that stays out of it.
package keys

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"kmaster/internal/base/durable"
)

const (
	version   = 1
	keyFormat = "kmaster-seal %d %x\n"
	keySize   = 32
)

// SealKeyRemedy is the way forward for a master whose key file is damaged or lost.
const SealKeyRemedy = "Copy seal.key from another master of this cluster, as all have the same. " +
	"Otherwise restore a backup, which has the key, with `kmaster restore`"

// SealKey seals and opens data with AES-256-GCM.
type SealKey struct{ aead cipher.AEAD }

// CreateSealKey writes a new key file and returns its key.
func CreateSealKey(path string) (*SealKey, error) {
	secret := make([]byte, keySize)
	rand.Read(secret)
	if err := durable.WriteFile(path, fmt.Appendf(nil, keyFormat, version, secret), 0o600); err != nil {
		return nil, err
	}
	return LoadSealKey(path)
}

// LoadSealKey reads a key file.
func LoadSealKey(path string) (*SealKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var found int
	var secret []byte
	if _, err := fmt.Sscanf(string(data), keyFormat, &found, &secret); found > version {
		return nil, durable.CheckVersion(path, "kmaster", found, version)
	} else if err != nil || found != version || len(secret) != keySize {
		return nil, fmt.Errorf("%s is damaged: it is not a seal key of version %d. %s", path, version, SealKeyRemedy)
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &SealKey{aead}, err
}

// Seal encrypts data. It opens only for the same purpose, so one sealed thing cannot pass for another.
func (k *SealKey) Seal(purpose string, data []byte) []byte {
	return k.aead.Seal([]byte{version}, nil, data, []byte(purpose))
}

// Open undoes Seal.
func (k *SealKey) Open(purpose string, sealed []byte) ([]byte, error) {
	if len(sealed) > 0 && sealed[0] > version {
		return nil, durable.CheckVersion("the sealed "+purpose, "kmaster", int(sealed[0]), version)
	} else if len(sealed) == 0 || sealed[0] != version {
		return nil, fmt.Errorf("the %s is not sealed in version %d", purpose, version)
	}
	data, err := k.aead.Open(nil, nil, sealed[1:], []byte(purpose))
	if err != nil {
		return nil, errors.New("seal.key does not open the " + purpose + ": it is another cluster's key, or damaged. " + SealKeyRemedy)
	}
	return data, nil
}
