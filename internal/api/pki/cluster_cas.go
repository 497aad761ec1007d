package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
	"time"
)

// presentedFormer is how many former CAs a master names in a handshake.
const presentedFormer = 8

// CAs is a cluster's own CAs at one moment. It is never changed.
type CAs struct {
	Trusted []*Authority        // oldest first; two during a rotation
	Issuer  *Authority          // the one of them that every holder is to have a certificate from
	Former  []*x509.Certificate // newest first
}

// IssuerOf returns the newest trusted CA that has certified a caller, or nil.
func (c *CAs) IssuerOf(chain Chain) *Authority {
	for _, ca := range slices.Backward(c.Trusted) {
		if chain.isCertifiedBy(ca.Certificate) {
			return ca
		}
	}
	return nil
}

// Trusts reports whether a CA that was trusted once still is.
func (c *CAs) Trusts(ca *Authority) bool { return ca.Generation >= c.Trusted[0].Generation }

// Pinned returns the trusted CA with a pin, or else the oldest.
func (c *CAs) Pinned(pin Pin) *Authority {
	return c.Trusted[max(0, slices.IndexFunc(c.Trusted, func(ca *Authority) bool { return PinOf(ca.Certificate) == pin }))]
}

// masterCertificate makes a key, and the Chain for it.
func (c *CAs) masterCertificate(name string) (*tls.Certificate, error) {
	key, err := NewKey()
	if err != nil {
		return nil, err
	}
	made, expiry := &tls.Certificate{PrivateKey: key}, c.Issuer.Expiry()
	for _, ca := range c.Trusted {
		if made.Leaf, err = ca.IssueUntil(Identity{Role: Master, Name: name}, key.Public(), expiry); err != nil {
			return nil, err
		}
		made.Certificate = append(made.Certificate, made.Leaf.Raw)
	}
	for _, ca := range slices.Backward(c.Trusted) {
		made.Certificate = append(made.Certificate, ca.Certificate.Raw)
	}
	for _, ca := range c.Former[:min(len(c.Former), presentedFormer)] {
		made.Certificate = append(made.Certificate, ca.Raw)
	}
	made.Leaf, err = x509.ParseCertificate(made.Certificate[0])
	return made, err
}

// CASource returns a cluster's own CAs as they are now. It returns the same pointer until they change.
type CASource func() *CAs

// Alone returns the source of a cluster that has only this CA.
func (a *Authority) Alone() CASource {
	cas := &CAs{Trusted: []*Authority{a}, Issuer: a}
	return func() *CAs { return cas }
}

// masterCertificates returns a source of certificates for a master. It makes a new one whenever the last is due, or
// the CAs have changed.
func (source CASource) masterCertificates(name string) (func() (*tls.Certificate, error), error) {
	var mu sync.Mutex
	var current *tls.Certificate
	var from *CAs
	get := func() (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if cas := source(); cas != from || IsDue(current.Leaf, time.Now()) {
			made, err := cas.masterCertificate(name)
			if err != nil {
				return nil, err
			}
			current, from = made, cas
		}
		return current, nil
	}
	_, err := get()
	return get, err
}

// ErrUnknownIssuer is why a master refuses a handshake.
var ErrUnknownIssuer = errors.New("the certificate does not come from this cluster's CA")

// ServerConfig returns the TLS settings of a master, whose certificate renews itself. A caller may present no
// certificate, in order to enrol; one that it does present must come from a trusted CA. The handshake accepts an expired
// one, so that its holder can be told and can renew it: the master must check the dates at each call.
func (source CASource) ServerConfig(name string) (*tls.Config, error) {
	certificate, err := source.masterCertificates(name)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		ClientAuth:             tls.RequestClientCert,
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) > 0 && source().IssuerOf(state.PeerCertificates) == nil {
				return ErrUnknownIssuer
			}
			return nil
		},
	}, err
}

// PeerConfig returns the TLS settings with which a master calls the others. Its certificate renews itself.
func (source CASource) PeerConfig(name string) (*tls.Config, error) {
	certificate, err := source.masterCertificates(name)
	config := clientConfig(func(chain Chain) (err error) {
		for _, ca := range source().Trusted {
			if err = verifyMaster(PinOf(ca.Certificate), chain, time.Now()); !errors.Is(err, ErrUntrusted) {
				break
			}
		}
		return err
	})
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate() }
	return config, err
}
