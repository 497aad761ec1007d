package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A file that is written twice within one tick of the kernel's clock keeps its change time.
const clockTick = 50 * time.Millisecond

// verified remembers which blobs were read and found whole, and their files' change times then.
type verified struct {
	mu      sync.Mutex
	changed map[[sha256.Size]byte]int64
}

func keyOf(hash string) (key [sha256.Size]byte) {
	_, _ = hex.Decode(key[:], []byte(hash)) // only hashes get here
	return key
}

func (v *verified) has(hash string, changed int64) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	then, ok := v.changed[keyOf(hash)]
	return ok && then == changed
}

func (v *verified) add(hash string, changed int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = map[[sha256.Size]byte]int64{}
	}
	v.changed[keyOf(hash)] = changed
}

func (v *verified) forget(hash string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.changed, keyOf(hash))
}

// forgetAll is for when a read finds damage. A failing disk changes no file's times, and seldom stops at one file.
func (v *verified) forgetAll() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.changed = nil
}

// Check is Intact at the cost of a stat: it reads a blob only the first time, if its file has changed since, or if
// some read has met damage meanwhile. As with Size, no sweep deletes the blob for a while.
func (s *Store) Check(hash string) bool {
	path, err := s.path(hash)
	if err != nil {
		return false
	}
	s.leases.renew(hash)
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return false
	}
	changed := info.Ctim.Nano()
	if s.verified.has(hash, changed) {
		return true
	}
	settled := time.Since(time.Unix(0, changed)).Abs() > clockTick
	intact := s.Intact(hash)
	if intact && settled {
		s.verified.add(hash, changed)
	}
	return intact
}
