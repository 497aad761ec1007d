package keys

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
	"kmaster/server/sealed"
	"kmaster/test/must"
)

func allowed() error { return nil }

// putInUse gives a key the state of a cluster at version 2 that has a named CA.
func putInUse(t *testing.T, key *SealKey, secret []byte) {
	var snapshot bytes.Buffer
	must.Succeed(t, fsm.Snapshot{
		{Item: &storepb.Record_Version{Version: 2}}, {Item: &storepb.Record_Key{Key: &storepb.SealedKey{Name: "CA etcd"}}},
		{Item: &storepb.Record_SealKey{SealKey: &storepb.SealKeyState{Id: SealKeyID(secret)}}},
	}.Write(&snapshot), key.state.Restore(&snapshot))
}

func TestAKeyFileGoesThroughARotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "seal.key")
	key, unused, secret := must.Get(CreateSealKey(path)), NewSealSecret(), NewSealSecret()
	key.Follow(fsm.New())
	first, old := must.Get(os.ReadFile(path)), must.Get(LoadSealKey(path))
	values := map[string][]byte{"CA etcd": key.Seal("CA etcd", []byte("text")), "--set values": key.Seal("--set values", []byte("text"))}
	must.Equal(t, "the format at cluster version 1", values["CA etcd"][0], sealed.FirstFormat)
	putInUse(t, key, nil)
	values["a purpose of the future"] = key.Seal("a purpose of the future", []byte("text"))

	must.FailWith(t, key.Add(secret, func() error { return errors.New("too late") }), "too late")
	must.FailWith(t, key.Add(secret[1:], allowed), "32 bytes")
	must.Succeed(t, key.Add(unused, allowed), key.Add(secret, allowed), key.Add(secret, allowed))
	both := must.Get(os.ReadFile(path))
	must.Equal(t, "the keys in the file", strings.Count(string(both), "\n"), 2)
	must.Equal(t, "a key that is only added seals", bytes.Equal(key.ID(), old.ID()), true)
	putInUse(t, key, secret)

	leftover := filepath.Join(filepath.Dir(path), ".tmp-1")
	must.Succeed(t, os.WriteFile(leftover, both, 0o600))
	must.FailWith(t, key.DropOthers(SealKeyID(unused), allowed), "lacks the key")
	must.Succeed(t, key.DropOthers(SealKeyID(secret), allowed))
	must.Equal(t, "the files left", len(must.Get(os.ReadDir(filepath.Dir(path)))), 1)
	last, restarted := must.Get(os.ReadFile(path)), must.Get(LoadSealKey(path))
	must.EqualItems(t, "which files are of one cluster", []bool{ShareAKey(first, both), ShareAKey(both, last), ShareAKey(first, last)}, []bool{true, true, false})

	for purpose, value := range values {
		resealed := must.Get(key.Reseal(value)) // as for a call that has read it before the drop
		must.Equal(t, purpose, string(must.Get(restarted.Open(purpose, resealed))), "text")
		must.Equal(t, "it is the same value", sealed.Same(value, resealed) && must.Get(key.Reseal(resealed)) == nil, true)
		_, err := old.Open(purpose, resealed)
		must.FailWith(t, err, "does not open")
		_, err = restarted.Open(purpose, value)
		must.FailWith(t, err, "does not open")
		_, err = restarted.Open("another purpose", resealed)
		must.FailWith(t, err, "does not open")
	}
}

func TestAValueOfTheSecondFormatStaysReadable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "seal.key")
	must.Succeed(t, os.WriteFile(path, []byte("kmaster-seal 1 "+strings.Repeat("01", keySize)+"\r\n"), 0o600))
	key := must.Get(LoadSealKey(path))
	value := must.Get(hex.DecodeString("02aad2bf5564b72412064341206b657952938d7ff8dd089f6672ff7c725a518ca56be8fef20b8a4fbf9a2ea5e203015c"))
	must.Equal(t, "the value", string(must.Get(key.Open("CA key", value))), "text")
}
