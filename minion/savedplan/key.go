package savedplan

import (
	"crypto/rand"
	"fmt"

	"kmaster/minion/store"
)

const keySize = 32

// Key never leaves the node, so a fingerprint confirms no guess at a secret.
type Key []byte

// LoadKey reads the key in a data folder. A run that saves a plan makes it if it is missing.
func LoadKey(dataDir store.Dir, saving bool) (Key, error) {
	file := store.RecordIn[string](dataDir, store.PlanKey)
	key := make([]byte, keySize)
	switch text, err := file.Read(); {
	case text != nil:
		if _, err := fmt.Sscanf(*text, "%x\n", &key); err == nil && len(key) == keySize {
			return key, nil
		}
	case store.Damage(err) != nil:
	case err != nil:
		return nil, err
	case saving:
		rand.Read(key)
		return key, file.Write(new(fmt.Sprintf("%x\n", key)))
	default:
		return nil, fmt.Errorf("the plan cannot be checked, because %s is gone; save a new plan", file.Path)
	}
	return nil, fmt.Errorf("%s is damaged; remove it, and save a new plan", file.Path)
}
