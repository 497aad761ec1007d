package state

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"time"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// Authority is the master, as the states that need certificates and keys see it during one run.
type Authority interface {
	// Entitlements asks nothing of the master. It includes the CAs and keys that this run has had made.
	Entitlements() pki.Entitlements

	// These make what is missing on the master, which refuses them in a dry run.
	Certify(ctx context.Context, policy string, key *ecdsa.PrivateKey, extraNames []string) (*x509.Certificate, error)
	FetchCA(ctx context.Context, name string) (der []byte, err error)
	FetchSharedKey(ctx context.Context, name string) (*ecdsa.PrivateKey, error)
	// FetchSymmetricKey returns the versions with their secrets: first the one to write with, then the others, newest first.
	FetchSymmetricKey(ctx context.Context, name string) ([]*pb.SymmetricVersion, error)
}

// RenewAt notes that the state's certificate falls due at that time.
func (e *Env) RenewAt(due time.Time) { e.renewal = due }

// Renewal returns what RenewAt has noted, or the zero time.
func (e *Env) Renewal() time.Time { return e.renewal }

// Skip is the error of a function that has no means to do its work here. Its state is skipped, for this reason.
type Skip string

func (s Skip) Error() string { return string(s) }
