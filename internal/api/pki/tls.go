package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"time"
)

var (
	// ErrUntrusted means that whatever answered is not a master of the expected cluster.
	ErrUntrusted = errors.New("not a master of this cluster")
	// ErrClock means that a master's certificate is not good at this machine's time.
	ErrClock = errors.New("this machine's clock or the master's is wrong")
)

// ReplacedError is an ErrUntrusted from what says that it is the expected cluster, after a rotation of its CA.
// Nothing proves that, so it only chooses the advice.
type ReplacedError struct {
	CA Pin // that was expected
}

func (*ReplacedError) Error() string { return "`kmaster keys rotate` has replaced the cluster's CA" }
func (*ReplacedError) Unwrap() error { return ErrUntrusted }

// IsReplaced reports whether err is a ReplacedError.
func IsReplaced(err error) bool {
	_, is := errors.AsType[*ReplacedError](err)
	return is
}

// Pin identifies a CA: the hex SHA-256 of its certificate.
type Pin string

// PinOf returns the pin of a CA.
func PinOf(ca *x509.Certificate) Pin {
	sum := sha256.Sum256(ca.Raw)
	return Pin(hex.EncodeToString(sum[:]))
}

// IsDue reports whether a certificate should be replaced: it is near its end, or dates from a clock that ran ahead.
func IsDue(cert *x509.Certificate, now time.Time) bool {
	return !now.Before(Renewal(cert)) || now.Before(cert.NotBefore)
}

// ClientConfig returns TLS settings that accept only a master certified by the pinned CA, at any address.
func ClientConfig(pin Pin, certificates ...tls.Certificate) *tls.Config {
	config := clientConfig(func(chain Chain) error { return verifyMaster(pin, chain, time.Now()) })
	config.Certificates = certificates
	return config
}

// Holder is the credentials of a node or a user.
type Holder struct {
	CA          Pin
	Certificate tls.Certificate
}

// HolderConfig is ClientConfig for credentials that may be replaced. Each handshake takes the current ones.
func HolderConfig(current func() *Holder) *tls.Config {
	config := clientConfig(func(chain Chain) error { return verifyMaster(current().CA, chain, time.Now()) })
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &current().Certificate, nil }
	return config
}

func clientConfig(verify func(Chain) error) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// This turns off only the check by host name and system roots. VerifyConnection takes its place.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
	}
}

func verifyMaster(pin Pin, chain Chain, now time.Time) error {
	ca := chain.find(pin)
	if ca == nil || !chain.isCertifiedBy(ca) {
		if ca != nil && chain.HasNewerCA(pin) {
			return &ReplacedError{pin}
		}
		return fmt.Errorf("%w: its certificate comes from another CA", ErrUntrusted)
	}
	switch leaf := chain[0]; {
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
