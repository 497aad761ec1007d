package boltfile

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
)

// churn uses a bucket as Raft does its log: it appends, and deletes from either end. It returns the keys that are left.
func churn(r *rand.Rand, db *bbolt.DB, next *uint64) (keys []string, err error) {
	err = db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte("log"))
		if err != nil {
			return err
		}
		for range r.IntN(300) {
			*next++
			err = errors.Join(err, bucket.Put(binary.BigEndian.AppendUint64(nil, *next), make([]byte, r.IntN(1<<r.IntN(14)))))
		}
		err = errors.Join(err, bucket.ForEach(func(key, _ []byte) error { keys = append(keys, string(key)); return nil }))
		var gone []string
		switch at := r.IntN(len(keys) + 1); r.IntN(8) {
		case 0:
			gone, keys = keys[:at], keys[at:]
		case 1:
			keys, gone = keys[:at], keys[at:]
		case 2:
			gone, keys = keys, nil
		}
		for _, key := range gone {
			err = errors.Join(err, bucket.Delete([]byte(key)))
		}
		return err
	})
	return keys, err
}

func TestWhatBboltWritesIsWhole(t *testing.T) {
	for seed := range uint64(4) {
		path, r, next := filepath.Join(t.TempDir(), "db"), rand.New(rand.NewPCG(seed, 1)), uint64(0)
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true, NoFreelistSync: seed%2 == 0, PageSize: 4096 << (seed / 2)})
		if err != nil {
			t.Fatal(err)
		}
		for step := range 100 {
			want, err := churn(r, db, &next)
			got, damage := Keys(path)
			if err != nil || damage != nil || !slices.Equal(got["log"], want) {
				t.Fatalf("seed %d, step %d: got %d of %d keys: %v, %v", seed, step, len(got["log"]), len(want), err, damage)
			}
		}
		db.Close()
	}
}

func TestAFlippedBitNeitherHidesAKeyNorMakesBboltPanic(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	options := &bbolt.Options{NoSync: true, NoFreelistSync: true, PageSize: 1024}
	db, err := bbolt.Open(path, 0o600, options)
	if err != nil {
		t.Fatal(err)
	}
	const count = 40
	err = db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte("log"))
		for i := byte(0); err == nil && i < count; i++ {
			err = bucket.Put([]byte{i}, make([]byte, 20))
		}
		return err
	})
	whole, unread := os.ReadFile(path)
	if err := errors.Join(err, unread, db.Close()); err != nil {
		t.Fatal(err)
	}
	for at := range min(len(whole), 12<<10) {
		if at%1024 >= 96 { // headers and elements come first in a page
			continue
		}
		data := slices.Clone(whole)
		data[at] ^= 1 << (at % 3)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		keys, err := Keys(path)
		if _, isDamage := errors.AsType[Damage](err); isDamage {
			continue
		}
		for _, found := range keys {
			if len(found) != count {
				t.Errorf("byte %d: %d keys are left", at, len(found))
			}
		}
		db, refused := bbolt.Open(path, 0o600, options)
		if err := errors.Join(err, refused); err != nil || len(keys) != 1 {
			t.Fatalf("byte %d: %d buckets: %v", at, len(keys), err)
		}
		db.Close()
	}
}
