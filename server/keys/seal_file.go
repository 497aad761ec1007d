package keys

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kmaster/internal/base/durable"
	"kmaster/server/sealed"
)

const (
	// A key file has a line for each key, oldest first.
	fileVersion = 1
	linePrefix  = "kmaster-seal "
	lineFormat  = linePrefix + "%d %x\n"
	keySize     = 32

	// droppedGrace is how long a dropped key stays in memory, for the calls that have read a value just before.
	droppedGrace = 5 * time.Minute
)

// SealKeyRemedy is the way forward for a master whose key file is damaged or lost.
const SealKeyRemedy = "Copy seal.key from another master of this cluster, as all have the same. " +
	"Otherwise restore a backup, which has the key, with `kmaster restore`"

// aesKey is one line of the file.
type aesKey struct {
	secret, id []byte
	aead       cipher.AEAD
}

// NewSealSecret returns a key for Add.
func NewSealSecret() []byte {
	secret := make([]byte, keySize)
	rand.Read(secret)
	return secret
}

// SealKeyID returns the name by which the state and sealed values know a key.
func SealKeyID(secret []byte) []byte {
	sum := sha256.Sum256(slices.Concat([]byte(linePrefix), secret))
	return sum[:sealed.KeyIDSize]
}

func newAESKey(secret []byte) (aesKey, error) {
	if len(secret) != keySize {
		return aesKey{}, fmt.Errorf("a seal key has %d bytes", keySize)
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return aesKey{}, err
	}
	aead, err := cipher.NewGCM(block)
	return aesKey{secret, SealKeyID(secret), aead}, err
}

func (k aesKey) seal(purpose string, nonce, data []byte) sealed.Value {
	return sealed.Value{Key: k.id, Purpose: purpose, Nonce: nonce, Ciphertext: k.aead.Seal(nil, nonce, data, []byte(purpose))}
}

func indexOfKey(keys []aesKey, id []byte) int {
	return slices.IndexFunc(keys, func(key aesKey) bool { return bytes.Equal(key.id, id) })
}

// CreateSealKey writes a new key file and returns its key.
func CreateSealKey(path string) (*SealKey, error) {
	if err := durable.WriteFile(path, fmt.Appendf(nil, lineFormat, fileVersion, NewSealSecret()), 0o600); err != nil {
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
	keys, err := parseKeyFile(path, data)
	if err != nil {
		return nil, err
	}
	k := &SealKey{path: path}
	k.keys.Store(&keys)
	k.dropped.Store(&[]aesKey{})
	return k, nil
}

func parseKeyFile(path string, data []byte) (keys []aesKey, err error) {
	for line := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n") {
		var found int
		var secret []byte
		if _, err := fmt.Sscanf(line, lineFormat, &found, &secret); found > fileVersion {
			return nil, durable.CheckVersion(path, "kmaster", found, fileVersion)
		} else if err != nil || found != fileVersion || len(secret) != keySize {
			return nil, fmt.Errorf("%s is damaged: it is not a seal key of version %d. %s", path, fileVersion, SealKeyRemedy)
		}
		key, err := newAESKey(secret)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func formatKeyFile(keys []aesKey) (data []byte) {
	for _, key := range keys {
		data = fmt.Appendf(data, lineFormat, fileVersion, key.secret)
	}
	return data
}

// ShareAKey reports whether two key files are one cluster's, if perhaps from different moments of a rotation.
func ShareAKey(a, b []byte) bool {
	first, _ := parseKeyFile("", a) // a damaged file has no key
	second, _ := parseKeyFile("", b)
	return slices.ContainsFunc(first, func(key aesKey) bool { return indexOfKey(second, key.id) >= 0 })
}

// File returns the content of the key file. It opens all that the state holds while the given function runs.
func (k *SealKey) File(while func()) []byte {
	k.writing.Lock()
	defer k.writing.Unlock()
	while()
	return formatKeyFile(*k.keys.Load())
}

// Add stores a key beside the one in use and those before it, in place of any that was added and never used.
// It does nothing if allowed fails, which it asks once no other change can come between.
func (k *SealKey) Add(secret []byte, allowed func() error) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	key, err := newAESKey(secret)
	if err = errors.Join(err, allowed()); err != nil {
		return err
	}
	keys := *k.keys.Load()
	if indexOfKey(keys, key.id) >= 0 {
		return nil
	}
	return k.store(append(slices.Clone(keys[:k.inUse(keys)+1]), key))
}

// DropOthers leaves only the key with an ID in the file. It does nothing if prepare fails, which it calls once no other
// change can come between, and only if there is a key to drop.
func (k *SealKey) DropOthers(id []byte, prepare func() error) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	keys := *k.keys.Load()
	at := indexOfKey(keys, id)
	switch {
	case at < 0:
		return fmt.Errorf("%s lacks the key that is in use. %s", k.path, SealKeyRemedy)
	case len(keys) == 1:
		return nil
	}
	if err := errors.Join(prepare(), k.removeUnfinishedFiles()); err != nil {
		return err
	}
	dropped := slices.Delete(slices.Clone(keys), at, at+1)
	k.dropped.Store(&dropped)
	time.AfterFunc(droppedGrace, func() { k.dropped.CompareAndSwap(&dropped, &[]aesKey{}) })
	return k.store([]aesKey{keys[at]})
}

func (k *SealKey) store(keys []aesKey) error {
	if err := durable.WriteFile(k.path, formatKeyFile(keys), 0o600); err != nil {
		return err
	}
	k.keys.Store(&keys)
	return nil
}

// removeUnfinishedFiles deletes the copies of the key file that a crash in mid-write has left.
func (k *SealKey) removeUnfinishedFiles() error {
	dir := filepath.Dir(k.path)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); strings.HasPrefix(entry.Name(), durable.TemporaryPrefix) {
			if data, _ := os.ReadFile(path); bytes.HasPrefix(data, []byte(linePrefix)) { // another writer's may be gone
				err = errors.Join(err, os.Remove(path))
			}
		}
	}
	return err
}
