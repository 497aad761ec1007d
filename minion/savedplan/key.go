package savedplan

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"kmaster/internal/base/durable"
)

const (
	keyFile    = "plan.key"
	keyFormat  = "kminion-plan-key %d %x\n"
	keyVersion = 1
	keySize    = 32
)

// Key never leaves the node, so a fingerprint confirms no guess at a secret.
type Key []byte

// LoadKey reads the key in a data folder. A run that saves a plan makes it if it is missing.
func LoadKey(dataDir string, saving bool) (Key, error) {
	path := filepath.Join(dataDir, keyFile)
	data, err := os.ReadFile(path)
	key := make([]byte, keySize)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && saving:
		rand.Read(key)
		return key, durable.WriteFile(path, fmt.Appendf(nil, keyFormat, keyVersion, key), 0o600)
	case missing:
		return nil, fmt.Errorf("the plan cannot be checked, because %s is gone; save a new plan", path)
	case err != nil:
		return nil, err
	}
	var version int
	_, err = fmt.Sscanf(string(data), keyFormat, &version, &key)
	if newer := durable.CheckVersion(path, "kminion", version, keyVersion); newer != nil {
		return nil, newer
	}
	if err != nil || len(key) != keySize {
		return nil, fmt.Errorf("%s is damaged; remove it, and save a new plan", path)
	}
	return key, nil
}
