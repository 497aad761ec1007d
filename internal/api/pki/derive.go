package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/x509"
)

// DeriveKey returns the same key, with its KeyHash, to everyone who has the CA's key and the purpose.
// It tells nothing of the CA's key, nor of the key for another purpose.
func (a *Authority) DeriveKey(purpose string) (key *ecdsa.PrivateKey, hash []byte, err error) {
	secret, err := a.Key.Bytes()
	if err == nil {
		secret, err = hkdf.Key(sha256.New, secret, nil, purpose, len(secret))
	}
	if err == nil {
		key, err = ecdsa.ParseRawPrivateKey(elliptic.P256(), secret)
	}
	if err != nil {
		return nil, nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	return key, KeyHash(public), err
}
