// Package seal encrypts what must not be in clear in the replicated state, with a key that stays out of it.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"kmaster/internal/durable"
)

const (
	version   = 1
	keyFormat = "kmaster-seal %d %x\n"
	keySize   = 32
)

// Remedy is the way forward for a master whose key file is damaged or lost.
const Remedy = "Copy seal.key from another master of this cluster, as all have the same. " +
	"Otherwise restore a backup, which has the key, with `kmaster restore`"

// Key seals and opens data with AES-256-GCM.
type Key struct{ aead cipher.AEAD }

// Create writes a new key file and returns its key.
func Create(path string) (*Key, error) {
	secret := make([]byte, keySize)
	rand.Read(secret)
	if err := durable.WriteFile(path, fmt.Appendf(nil, keyFormat, version, secret), 0o600); err != nil {
		return nil, err
	}
	return Load(path)
}

// Load reads a key file.
func Load(path string) (*Key, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var found int
	var secret []byte
	if _, err := fmt.Sscanf(string(data), keyFormat, &found, &secret); found > version {
		return nil, durable.CheckVersion(path, "kmaster", found, version)
	} else if err != nil || found != version || len(secret) != keySize {
		return nil, fmt.Errorf("%s is damaged: it is not a seal key of version %d. %s", path, version, Remedy)
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead}, err
}

// Seal encrypts data. It opens only for the same purpose, so one sealed thing cannot pass for another.
func (k *Key) Seal(purpose string, data []byte) []byte {
	return k.aead.Seal([]byte{version}, nil, data, []byte(purpose))
}

// Open undoes Seal.
func (k *Key) Open(purpose string, sealed []byte) ([]byte, error) {
	if len(sealed) > 0 && sealed[0] > version {
		return nil, durable.CheckVersion("the sealed "+purpose, "kmaster", int(sealed[0]), version)
	} else if len(sealed) == 0 || sealed[0] != version {
		return nil, fmt.Errorf("the %s is not sealed in version %d", purpose, version)
	}
	data, err := k.aead.Open(nil, nil, sealed[1:], []byte(purpose))
	if err != nil {
		return nil, errors.New("seal.key does not open the " + purpose + ": it is another cluster's key, or damaged. " + Remedy)
	}
	return data, nil
}
