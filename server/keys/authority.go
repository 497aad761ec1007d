package keys

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"time"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
)

const caPurpose = "CA key"

// Unseal loads a master's seal key and the cluster's own CAs, and makes both at the first start. Life is that of the
// certificates that the CAs issue.
func Unseal(store *cluster.Store, path string, life time.Duration, log *slog.Logger) (Keyring, pki.CASource, error) {
	fresh := store.Authority() == nil
	key, err := LoadSealKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		if !fresh {
			return Keyring{}, nil, fmt.Errorf("%s is missing, and this cluster's CA cannot be opened without it: put it back. %s", path, SealKeyRemedy)
		}
		key, err = CreateSealKey(path)
	}
	k := Keyring{Store: store, Seal: key, Log: log}
	if err == nil {
		key.Attach(store)
	}
	if err == nil && fresh {
		err = k.createAuthority()
	}
	if err != nil {
		return Keyring{}, nil, err
	}
	own := &ownCAs{keyring: k, life: life}
	return k, own.current, own.open(store.Authority())
}

// ownCAs keeps the cluster's own CAs open, and in step with the state.
type ownCAs struct {
	keyring Keyring
	life    time.Duration

	mu      sync.Mutex
	cas     *pki.CAs
	edition uint64
	failure string // the last that was logged
}

// current keeps to the CAs that it has, if it cannot open the newer ones. The rotation then waits for this master.
func (o *ownCAs) current() *pki.CAs {
	stored := o.keyring.Store.Authority()
	o.mu.Lock()
	defer o.mu.Unlock()
	if stored.Edition > o.edition {
		if err := o.open(stored); err != nil && err.Error() != o.failure {
			o.failure = err.Error()
			o.keyring.Log.Error("cannot open the cluster's new CA", "error", err)
		}
	}
	return o.cas
}

func (o *ownCAs) open(stored *storepb.Authority) error {
	ca, err := o.openOne(stored.Certificate, stored.SealedKey, stored.Generation)
	if err != nil {
		return err
	}
	cas := &pki.CAs{Trusted: []*pki.Authority{ca}, Issuer: ca}
	if stored.Next != nil {
		if ca, err = o.openOne(stored.Next.Certificate, stored.Next.SealedKey, stored.Generation+1); err != nil {
			return err
		}
		cas.Trusted = append(cas.Trusted, ca)
		if stored.Phase == pb.RotationPhase_ROTATION_PHASE_REISSUE {
			cas.Issuer = ca
		}
	}
	if cas.Former, err = x509.ParseCertificates(slices.Concat(stored.Former...)); err != nil {
		return err
	}
	o.cas, o.edition = cas, stored.Edition
	return nil
}

func (o *ownCAs) openOne(certificate, sealed []byte, generation uint32) (*pki.Authority, error) {
	keyText, err := o.keyring.Seal.Open(caPurpose, sealed)
	if err != nil {
		return nil, err
	}
	key, err := pki.ParseKey(string(keyText))
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(certificate)
	return &pki.Authority{Certificate: cert, Key: key, Life: o.life, Generation: generation}, err
}

// NewAuthority makes a CA for the cluster itself, and stores nothing.
func (k Keyring) NewAuthority() (*storepb.NextAuthority, error) {
	authority, err := pki.NewAuthority()
	if err != nil {
		return nil, err
	}
	keyText, err := pki.EncodeKey(authority.Key)
	if err != nil {
		return nil, err
	}
	return &storepb.NextAuthority{Certificate: authority.Certificate.Raw, SealedKey: k.Seal.Seal(caPurpose, []byte(keyText))}, nil
}

func (k Keyring) createAuthority() error {
	// First, since only a start that finds no CA comes here again.
	if err := k.MakeIdentity(); err != nil {
		return err
	}
	first, err := k.NewAuthority()
	if err != nil {
		return err
	}
	return k.Store.Commit(&storepb.Command{Change: &storepb.Command_SetAuthority{SetAuthority: &storepb.Authority{
		Certificate: first.Certificate, SealedKey: first.SealedKey,
	}}})
}
