package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

var (
	// ErrUntrusted means that whatever answered is not a master of the expected cluster.
	ErrUntrusted = errors.New("not a master of this cluster")
	// ErrClock means that a master's certificate is not good at this machine's time.
	ErrClock = errors.New("this machine's clock or the master's is wrong")
)

// Pin identifies a CA: the hex SHA-256 of its certificate.
type Pin string

// PinOf returns the pin of a CA.
func PinOf(ca *x509.Certificate) Pin {
	sum := sha256.Sum256(ca.Raw)
	return Pin(hex.EncodeToString(sum[:]))
}

// masterCertificate returns a source of certificates for a master. It makes a new one whenever the last is due.
func (a *Authority) masterCertificate(name string) (func() (*tls.Certificate, error), error) {
	var mu sync.Mutex
	var current *tls.Certificate
	get := func() (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if current == nil || IsDue(current.Leaf, time.Now()) {
			cert, key, err := a.IssueWithKey(Identity{Role: Master, Name: name})
			if err != nil {
				return nil, err
			}
			current = &tls.Certificate{Certificate: [][]byte{cert.Raw, a.Certificate.Raw}, PrivateKey: key, Leaf: cert}
		}
		return current, nil
	}
	_, err := get()
	return get, err
}

// IsDue reports whether a certificate should be replaced: it is near its end, or dates from a clock that ran ahead.
func IsDue(cert *x509.Certificate, now time.Time) bool {
	return !now.Before(Renewal(cert)) || now.Before(cert.NotBefore)
}

// ServerConfig returns the TLS settings of a master, whose certificate renews itself. A caller may present no
// certificate, in order to enrol; one that it does present must come from this CA. The handshake accepts an expired one,
// so that its holder can be told and can renew it: the master must check the dates at each call.
func (a *Authority) ServerConfig(name string) (*tls.Config, error) {
	certificate, err := a.masterCertificate(name)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		ClientAuth:             tls.RequestClientCert,
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return nil
			}
			return state.PeerCertificates[0].CheckSignatureFrom(a.Certificate)
		},
	}, err
}

// PeerConfig returns the TLS settings with which a master calls the others. Its certificate renews itself.
func (a *Authority) PeerConfig(name string) (*tls.Config, error) {
	certificate, err := a.masterCertificate(name)
	config := ClientConfig(PinOf(a.Certificate))
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate() }
	return config, err
}

// ClientConfig returns TLS settings that accept only a master certified by the pinned CA, at any address.
func ClientConfig(pin Pin, certificates ...tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: certificates,
		// This turns off only the check by host name and system roots. VerifyConnection takes its place.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return verifyMaster(pin, state.PeerCertificates, time.Now()) },
	}
}

func verifyMaster(pin Pin, chain []*x509.Certificate, now time.Time) error {
	at := slices.IndexFunc(chain, func(cert *x509.Certificate) bool { return PinOf(cert) == pin })
	if at < 0 || chain[0].CheckSignatureFrom(chain[at]) != nil {
		return fmt.Errorf("%w: its certificate comes from another CA", ErrUntrusted)
	}
	leaf, ca := chain[0], chain[at]
	switch {
	case IdentityOf(leaf).Role != Master:
		return fmt.Errorf("%w: its certificate is not a master's", ErrUntrusted)
	case now.Before(leaf.NotBefore) || now.After(leaf.NotAfter): // by its own clock, a master's certificate is always good
		return fmt.Errorf("%w: it is %s here, and the master's certificate is good from %s to %s; compare `date -u` on both, and set the wrong one",
			ErrClock, now.UTC().Format(time.RFC3339), leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	case now.After(ca.NotAfter):
		return fmt.Errorf("the cluster's CA expired on %s", ca.NotAfter.Format(time.DateOnly))
	}
	return nil
}
