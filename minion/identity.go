package minion

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"kmaster/internal/api/pki"
	"kmaster/minion/store"
)

// identity is the node's credentials. The key is saved before it is first used, so that an enrolment whose reply
// was lost can be repeated.
type identity struct {
	Key     string  `json:"key"`
	ID      string  `json:"id"`
	Cert    string  `json:"cert"` // empty until the node is enrolled
	CA      pki.Pin `json:"ca"`
	TokenID string  `json:"token_id"`

	FormerCAs []pki.Pin `json:"former_cas,omitempty"` // of the same cluster, newest first; none is trusted

	changing sync.Mutex                 // held while the daemon renews or replaces the credentials
	current  atomic.Pointer[pki.Holder] // Cert, or what has renewed it
}

// maxFormerCAs bounds the CAs by which a node knows the token in its settings as one of its own cluster.
const maxFormerCAs = 256

func (i *identity) use(cert string) error {
	pair, err := tls.X509KeyPair([]byte(cert), []byte(i.Key))
	if err == nil {
		i.current.Store(&pki.Holder{CA: i.CA, Certificate: pair})
	}
	return err
}

func (i *identity) certificate() *x509.Certificate { return i.current.Load().Certificate.Leaf }

func (i *identity) tlsConfig() (*tls.Config, error) {
	return pki.HolderConfig(i.current.Load), i.use(i.Cert)
}

// hasHadCA reports whether a CA is of the node's cluster.
func (i *identity) hasHadCA(ca pki.Pin) bool { return ca == i.CA || slices.Contains(i.FormerCAs, ca) }

// with returns a copy that has another certificate, which may come from the cluster's next CA.
func (i *identity) with(cert string, ca pki.Pin) *identity {
	next := &identity{Key: i.Key, ID: i.ID, Cert: cert, CA: ca, TokenID: i.TokenID, FormerCAs: i.FormerCAs}
	if i.Cert != "" && ca != i.CA {
		next.FormerCAs = slices.Concat([]pki.Pin{i.CA}, i.FormerCAs[:min(len(i.FormerCAs), maxFormerCAs-1)])
	}
	return next
}

func (d Daemon) identityFile() store.Record[identity] {
	return store.RecordIn[identity](store.Dir(d.DataDir), store.Identity)
}

func (d Daemon) identityPath() string { return d.identityFile().Path }

func (d Daemon) loadIdentity() (*identity, error) {
	switch credentials, err := d.identityFile().Read(); {
	case store.Damage(err) != nil:
		return nil, fmt.Errorf("%w: to enrol anew, remove it, run `kmaster nodes remove` for this node, and pass a new --token", err)
	case credentials == nil && err == nil:
		return &identity{}, nil
	default:
		return credentials, err
	}
}

// identify returns the node's credentials, and enrols it if it has none.
func (d Daemon) identify(ctx context.Context) (*identity, error) {
	credentials, err := d.loadIdentity()
	if err != nil {
		return nil, err
	}
	if credentials.Cert == "" {
		return d.enrol(ctx, credentials)
	}
	if d.ID != "" && d.ID != credentials.ID {
		return nil, fmt.Errorf("the data folder %s belongs to the node %s, not %s: give each node its own --data-dir", d.DataDir, credentials.ID, d.ID)
	}
	if token, err := pki.ParseToken(d.Token); err == nil && !credentials.hasHadCA(token.CA) {
		return d.enrolAgain(ctx, credentials)
	}
	return credentials, nil
}

// hasNewToken keeps a removed node from coming back by itself with the token that is still in its settings.
func (d Daemon) hasNewToken(credentials *identity) bool {
	token, err := pki.ParseToken(d.Token)
	return err == nil && token.ID != credentials.TokenID && !slices.Contains(credentials.FormerCAs, token.CA)
}

func (d Daemon) saveIdentity(credentials *identity) error { return d.identityFile().Write(credentials) }
