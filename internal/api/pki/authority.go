// Package pki makes and checks the credentials with which masters, nodes and users know each other.
package pki

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"
)

// Role is what a certificate's holder is. It is the certificate's organizational unit.
type Role string

// The roles.
const (
	Master Role = "master"
	Minion Role = "minion"
	User   Role = "user" // what a user may do is in the masters' state, where it can be changed
)

// DefaultLife is how long the certificate of a master, a node or a user is good for.
const DefaultLife = 90 * 24 * time.Hour

const (
	year       = 365 * 24 * time.Hour
	caLifetime = 20 * year
	clockSkew  = 24 * time.Hour // a node that has just booted may not have set its clock yet
)

// Identity is whom a certificate names.
type Identity struct {
	Role Role
	Name string
	// Replaces is set if a rotation has given the holder its key. It is the hash by which the masters knew the holder
	// then, in hex, and stands in the subject's serial number.
	Replaces string
}

// IdentityOf reads the identity in a certificate that the caller has verified.
func IdentityOf(cert *x509.Certificate) Identity {
	if len(cert.Subject.OrganizationalUnit) != 1 {
		return Identity{}
	}
	return Identity{Role: Role(cert.Subject.OrganizationalUnit[0]), Name: cert.Subject.CommonName, Replaces: cert.Subject.SerialNumber}
}

// Authority is a cluster's CA.
type Authority struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
	Life        time.Duration // of the certificates that Issue makes; 0 is DefaultLife
	Generation  uint32        // of a cluster's own CA: how many came before it
}

// NewKey makes a private key.
func NewKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// NewAuthority makes the CA by which masters, nodes and users know each other.
func NewAuthority() (*Authority, error) { return NewNamedAuthority("kmaster CA") }

// NewNamedAuthority makes a CA.
func NewNamedAuthority(name string) (*Authority, error) {
	key, err := NewKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-clockSkew),
		NotAfter:              time.Now().Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		MaxPathLenZero:        true,
		BasicConstraintsValid: true,
	}
	cert, err := sign(template, template, key.Public(), key)
	return &Authority{Certificate: cert, Key: key}, err
}

// Expiry returns when a certificate that is issued now expires.
func (a *Authority) Expiry() time.Time { return time.Now().Add(a.life()).Truncate(time.Second) }

func (a *Authority) life() time.Duration { return cmp.Or(a.Life, DefaultLife) }

// Issue certifies that key belongs to who. Only a master's certificate can serve.
func (a *Authority) Issue(who Identity, key crypto.PublicKey) (*x509.Certificate, error) {
	return a.IssueUntil(who, key, a.Expiry())
}

// IssueUntil is Issue for a life that ends at a given time.
func (a *Authority) IssueUntil(who Identity, key crypto.PublicKey, expiry time.Time) (*x509.Certificate, error) {
	start := expiry.Add(-a.life())
	if now := time.Now(); start.After(now) { // the expiry was set when lives were longer
		start = now
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: who.Name, OrganizationalUnit: []string{string(who.Role)}, SerialNumber: who.Replaces},
		NotBefore:   start.Add(-clockSkew),
		NotAfter:    expiry,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if who.Role == Master {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	return sign(template, a.Certificate, key, a.Key)
}

// CAWarning returns what to say of a cluster's CA that is in its last year, or "".
func CAWarning(ca *x509.Certificate, now time.Time) string {
	if ca.NotAfter.Sub(now) > year {
		return ""
	}
	return fmt.Sprintf("the cluster's CA expires on %s: run `kmaster keys rotate kmaster` before then", ca.NotAfter.Format(time.DateOnly))
}

// IssueWithKey makes a key and certifies it.
func (a *Authority) IssueWithKey(who Identity) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := NewKey()
	if err != nil {
		return nil, nil, err
	}
	cert, err := a.Issue(who, key.Public())
	return cert, key, err
}

func sign(template, parent *x509.Certificate, key crypto.PublicKey, signer crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key, signer)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// NewRequest proves possession of key to a CA.
func NewRequest(key crypto.Signer) ([]byte, error) {
	return x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
}

// NewKeyAndRequest makes a key, which it returns as PEM, and a request for it.
func NewKeyAndRequest() (text string, request []byte, err error) {
	key, err := NewKey()
	if err != nil {
		return "", nil, err
	}
	if text, err = EncodeKey(key); err != nil {
		return "", nil, err
	}
	request, err = NewRequest(key)
	return text, request, err
}

// ParseRequest returns a certificate request whose signature and kind of key are right.
func ParseRequest(der []byte) (*x509.CertificateRequest, error) {
	request, err := x509.ParseCertificateRequest(der)
	if err != nil {
		return nil, err
	}
	if key, ok := request.PublicKey.(*ecdsa.PublicKey); !ok || key.Curve != elliptic.P256() {
		return nil, errors.New("the key is not ECDSA P-256")
	}
	return request, request.CheckSignature()
}

// KeyHash identifies a public key, given as the SubjectPublicKeyInfo of a certificate or a request.
func KeyHash(publicKeyInfo []byte) []byte {
	sum := sha256.Sum256(publicKeyInfo)
	return sum[:]
}

// EncodeCertificate returns a DER certificate as PEM.
func EncodeCertificate(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// ParseCertificate reads a PEM certificate.
func ParseCertificate(text string) (*x509.Certificate, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("not a PEM certificate")
	}
	return x509.ParseCertificate(block.Bytes)
}

// EncodeKey returns a key as PEM.
func EncodeKey(key *ecdsa.PrivateKey) (string, error) {
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return "", fmt.Errorf("encode a key: %w", err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})), nil
}

// ParseKey reads a PEM key.
func ParseKey(text string) (*ecdsa.PrivateKey, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("not a PEM key")
	}
	return x509.ParseECPrivateKey(block.Bytes)
}
