package pki

import (
	"crypto/rand"
	"crypto/sha256"
)

// SymmetricKeySize is the length of each version of a symmetric shared key, in bytes.
const SymmetricKeySize = 32

// NewSymmetricKey makes a version of a symmetric shared key.
func NewSymmetricKey() []byte {
	secret := make([]byte, SymmetricKeySize)
	rand.Read(secret)
	return secret
}

// SymmetricFingerprint identifies a secret, and may be shown. With it a node knows whether it has the right one.
func SymmetricFingerprint(secret []byte) []byte {
	sum := sha256.Sum256(append([]byte("kmaster symmetric key\x00"), secret...))
	return sum[:]
}
