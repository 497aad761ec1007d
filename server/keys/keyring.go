// Package keys keeps keys sealed in the replicated state: that of the pillar's secrets, and the named CAs and shared
// keys, which are made at first use.
package keys

import (
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"log/slog"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// Keyring is safe for concurrent use, by several masters too: the state machine keeps the first key of a name.
type Keyring struct {
	Store *cluster.Store
	Seal  *SealKey
	Log   *slog.Logger
}

// HasCA reports whether a named CA has been made.
func (k Keyring) HasCA(name string) bool { return len(k.TrustedCAs(name)) > 0 }

// TrustedCAs returns the certificates of a named CA as DER, oldest first. There are two while it is being rotated.
func (k Keyring) TrustedCAs(name string) [][]byte {
	return k.Store.TreeKey(pki.KeyID(pki.CAKind, name)).TrustedPublic()
}

// CA returns the version of a named CA that signs, and makes the CA if need be.
func (k Keyring) CA(name string) (*pki.Authority, error) {
	stored, err := k.ensure(pki.KeyID(pki.CAKind, name), false)
	if err != nil {
		return nil, err
	}
	key, err := k.openPair(stored.Signer())
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(stored.Signer().Public)
	return &pki.Authority{Certificate: cert, Key: key}, err
}

// SharedKey returns the version of a shared key pair that signs, and makes the key if need be.
func (k Keyring) SharedKey(name string) (*ecdsa.PrivateKey, error) {
	stored, err := k.ensure(pki.KeyID(pki.SharedKind, name), false)
	if err != nil {
		return nil, err
	}
	return k.openPair(stored.Signer())
}

// SymmetricKey returns the versions of a symmetric shared key with their secrets, and makes the key if need be.
func (k Keyring) SymmetricKey(name string) ([]*pb.SymmetricVersion, error) {
	stored, err := k.ensure(pki.KeyID(pki.SharedKind, name), true)
	if err != nil {
		return nil, err
	}
	versions := stored.Symmetric()
	for _, version := range versions {
		sealed := stored.Stored[version.Number]
		if version.Secret, err = k.Seal.Open(sealed.Name, sealed.Sealed); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// MakeNextVersion makes the version of a tree's key that a rotation is about to have trusted, unless it is there.
func (k Keyring) MakeNextVersion(key fsm.TreeKey) error {
	return k.create(key.Id, key.Next(), key.Signer().GetSymmetric())
}

// ensure returns what the state holds, which after a race is not what this call generated.
func (k Keyring) ensure(id string, symmetric bool) (fsm.TreeKey, error) {
	key := k.Store.TreeKey(id)
	if key.Signer() == nil {
		if err := k.create(id, 1, symmetric); err != nil {
			return key, err
		}
		key = k.Store.TreeKey(id)
	}
	if key.Signer().GetSymmetric() != symmetric {
		return key, fmt.Errorf("the key %s was made with another type", id)
	}
	return key, nil
}

func (k Keyring) openPair(stored *storepb.SealedKey) (*ecdsa.PrivateKey, error) {
	text, err := k.Seal.Open(stored.Name, stored.Sealed)
	if err != nil {
		return nil, err
	}
	return pki.ParseKey(string(text))
}

func (k Keyring) create(id string, version uint32, symmetric bool) error {
	name := fsm.StoredKeyName(id, version)
	if k.Store.Key(name) != nil {
		return nil
	}
	public, secret, err := generate(id, symmetric)
	if err == nil {
		k.Log.Info("making a key", "name", name)
		sealed := &storepb.SealedKey{Name: name, Public: public, Sealed: k.Seal.Seal(name, secret), Symmetric: symmetric}
		err = k.Store.Commit(&storepb.Command{Change: &storepb.Command_CreateKey{CreateKey: sealed}})
	}
	if err != nil {
		return fmt.Errorf("make the %s: %w", name, err)
	}
	return nil
}

func generate(id string, symmetric bool) (public, secret []byte, err error) {
	if symmetric {
		secret = pki.NewSymmetricKey()
		return pki.SymmetricFingerprint(secret), secret, nil
	}
	key, public, err := generatePair(id)
	if err != nil {
		return nil, nil, err
	}
	text, err := pki.EncodeKey(key)
	return public, []byte(text), err
}

func generatePair(id string) (key *ecdsa.PrivateKey, public []byte, err error) {
	if kind, name := pki.SplitKeyID(id); kind == pki.CAKind {
		made, err := pki.NewNamedAuthority(name)
		if err != nil {
			return nil, nil, err
		}
		return made.Key, made.Certificate.Raw, nil
	}
	if key, err = pki.NewKey(); err != nil {
		return nil, nil, err
	}
	public, err = x509.MarshalPKIXPublicKey(key.Public())
	return key, public, err
}
