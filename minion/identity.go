package minion

import (
	"context"
	"crypto/tls"
	"fmt"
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

	current atomic.Pointer[tls.Certificate] // Cert, or what has renewed it
}

func (i *identity) use(cert string) error {
	pair, err := tls.X509KeyPair([]byte(cert), []byte(i.Key))
	if err == nil {
		i.current.Store(&pair)
	}
	return err
}

func (i *identity) tlsConfig() (*tls.Config, error) {
	config := pki.ClientConfig(i.CA)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return i.current.Load(), nil }
	return config, i.use(i.Cert)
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
	if token, err := pki.ParseToken(d.Token); err == nil && token.CA != credentials.CA {
		return nil, fmt.Errorf("the token is for another cluster than the one %s is enrolled in: to move the node, remove %s", credentials.ID, d.identityPath())
	}
	return credentials, nil
}

// hasNewToken keeps a removed node from coming back by itself with the token that is still in its settings.
func (d Daemon) hasNewToken(credentials *identity) bool {
	token, err := pki.ParseToken(d.Token)
	return err == nil && token.ID != credentials.TokenID
}

func (d Daemon) saveIdentity(credentials *identity) error { return d.identityFile().Write(credentials) }
