// Package pgp decrypts the OpenPGP messages of a pillar. Only masters link it.
package pgp

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// MaxKeySize bounds what `gpg --export-secret-keys` has printed.
const MaxKeySize = 256 << 10

// Key is a private key with its subkeys.
type Key struct {
	Fingerprint string // of the primary key, as gpg prints it
	private     []*packet.PrivateKey
}

var errNoKey = errors.New("this is no private OpenPGP key; give what `gpg --armor --export-secret-keys KEY` prints")

// ParseKey reads one key, armoured or not. Like gpg, it decrypts with one that has expired. No error quotes it.
func ParseKey(data []byte) (*Key, error) {
	if len(data) > MaxKeySize {
		return nil, fmt.Errorf("the key is past the size limit of %d KiB; export it with `--export-options export-minimal`", MaxKeySize>>10)
	}
	entities, err := readEntities(bytes.TrimPrefix(data, []byte("\ufeff")))
	switch {
	case err != nil || len(entities) == 0:
		return nil, errNoKey
	case len(entities) > 1 || bytes.Count(data, []byte("-----BEGIN PGP")) > 1:
		return nil, errors.New("these are several keys; import one at a time")
	}
	entity := entities[0]
	key, all := &Key{Fingerprint: fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint)}, []*packet.PrivateKey{entity.PrivateKey}
	for _, subkey := range entity.Subkeys {
		all = append(all, subkey.PrivateKey)
	}
	for _, private := range all {
		switch {
		case private == nil || private.Dummy() || !private.PubKeyAlgo.CanEncrypt():
		case private.Encrypted:
			return nil, errors.New("the key has a passphrase; remove it from a copy with `gpg --passwd`, as the masters seal the key themselves")
		default:
			key.private = append(key.private, private)
		}
	}
	if len(key.private) == 0 {
		return nil, fmt.Errorf("nothing in it can decrypt: %w", errNoKey)
	}
	return key, nil
}

func readEntities(data []byte) (openpgp.EntityList, error) {
	if block, err := armor.Decode(bytes.NewReader(data)); err == nil {
		return openpgp.ReadKeyRing(block.Body)
	}
	return openpgp.ReadKeyRing(bytes.NewReader(data))
}
