// Package keys keeps keys sealed in the replicated state: that of the pillar's secrets, and the named CAs and shared
// keys, which are made at first use.
package keys

import (
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"log/slog"

	"kmaster/internal/api/pki"
	"kmaster/server/cluster"
)

// Keyring is safe for concurrent use, by several masters too: the state machine keeps the first key of a name.
type Keyring struct {
	Store *cluster.Store
	Seal  *SealKey
	Log   *slog.Logger
}

// CAName returns the name under which the state holds a CA.
func CAName(name string) string { return "CA " + name }

// SharedKeyName returns the name under which the state holds a shared key.
func SharedKeyName(name string) string { return "shared key " + name }

// CA returns a named CA, and makes it if need be.
func (k Keyring) CA(name string) (*pki.Authority, error) {
	key, public, err := k.open(CAName(name), func() (*ecdsa.PrivateKey, []byte, error) {
		made, err := pki.NewNamedAuthority(name)
		if err != nil {
			return nil, nil, err
		}
		return made.Key, made.Certificate.Raw, nil
	})
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(public)
	return &pki.Authority{Certificate: cert, Key: key}, err
}

// SharedKey returns a shared key, and makes it if need be.
func (k Keyring) SharedKey(name string) (*ecdsa.PrivateKey, error) {
	key, _, err := k.open(SharedKeyName(name), func() (*ecdsa.PrivateKey, []byte, error) {
		key, err := pki.NewKey()
		if err != nil {
			return nil, nil, err
		}
		public, err := x509.MarshalPKIXPublicKey(key.Public())
		return key, public, err
	})
	return key, err
}

type generator func() (key *ecdsa.PrivateKey, public []byte, err error)

// open returns what the state holds, which after a race is not what this call generated.
func (k Keyring) open(name string, generate generator) (*ecdsa.PrivateKey, []byte, error) {
	if k.Store.Key(name) == nil {
		if err := k.create(name, generate); err != nil {
			return nil, nil, fmt.Errorf("make the %s: %w", name, err)
		}
	}
	stored := k.Store.Key(name)
	text, err := k.Seal.Open(name, stored.Sealed)
	if err != nil {
		return nil, nil, err
	}
	key, err := pki.ParseKey(string(text))
	return key, stored.Public, err
}

func (k Keyring) create(name string, generate generator) error {
	key, public, err := generate()
	if err != nil {
		return err
	}
	text, err := pki.EncodeKey(key)
	if err != nil {
		return err
	}
	return k.commit(name, public, text)
}
