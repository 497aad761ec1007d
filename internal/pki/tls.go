package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

// ErrUntrusted means that whatever answered is not a master of the expected cluster.
var ErrUntrusted = errors.New("not a master of this cluster")

// Pin identifies a CA: the hex SHA-256 of its certificate.
type Pin string

// PinOf returns the pin of a CA.
func PinOf(ca *x509.Certificate) Pin {
	sum := sha256.Sum256(ca.Raw)
	return Pin(hex.EncodeToString(sum[:]))
}

// ServerConfig returns the TLS settings of a master, with a new key. A caller may present no certificate,
// in order to enrol; one that it does present must come from this CA.
func (a *Authority) ServerConfig(name string) (*tls.Config, error) {
	cert, key, err := a.IssueWithKey(Identity{Role: Master, Name: name})
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AddCert(a.Certificate)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{cert.Raw, a.Certificate.Raw}, PrivateKey: key, Leaf: cert}},
		ClientAuth:             tls.VerifyClientCertIfGiven,
		ClientCAs:              pool,
		SessionTicketsDisabled: true,
	}, nil
}

// ClientConfig returns TLS settings that accept only a master certified by the pinned CA, at any address.
func ClientConfig(pin Pin, certificates ...tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: certificates,
		// This turns off only the check by host name and system roots. VerifyConnection takes its place.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return verifyMaster(pin, state.PeerCertificates) },
	}
}

func verifyMaster(pin Pin, chain []*x509.Certificate) error {
	at := slices.IndexFunc(chain, func(cert *x509.Certificate) bool { return PinOf(cert) == pin })
	if at < 0 {
		return fmt.Errorf("%w: its certificate comes from another CA", ErrUntrusted)
	}
	roots := x509.NewCertPool()
	roots.AddCert(chain[at])
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots}); err != nil {
		return fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	if IdentityOf(chain[0]).Role != Master {
		return fmt.Errorf("%w: its certificate is not a master's", ErrUntrusted)
	}
	return nil
}
