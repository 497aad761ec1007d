package pki

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"time"

	"kmaster/internal/base/sets"
	pb "kmaster/proto/kmaster/v1"
)

// Certify signs a certificate for key that says what terms say, and nothing else.
func (a *Authority) Certify(terms *pb.Terms, key crypto.PublicKey, now time.Time) (*x509.Certificate, error) {
	now = now.Truncate(time.Second)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: terms.CommonName, Organization: terms.Organizations},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(terms.Life.AsDuration()),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           usagesOf(terms),
		BasicConstraintsValid: true,
	}
	for _, name := range terms.Names {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return sign(template, a.Certificate, key, a.Key)
}

func usagesOf(terms *pb.Terms) (usages []x509.ExtKeyUsage) {
	if terms.Server {
		usages = append(usages, x509.ExtKeyUsageServerAuth)
	}
	if terms.Client {
		usages = append(usages, x509.ExtKeyUsageClientAuth)
	}
	return usages
}

// Differs names the first thing in which a certificate departs from terms, or returns "".
func Differs(cert *x509.Certificate, terms *pb.Terms) string {
	switch {
	case cert.Subject.CommonName != terms.CommonName || !sameSet(cert.Subject.Organization, terms.Organizations):
		return "subject"
	case !slices.Equal(cert.ExtKeyUsage, usagesOf(terms)):
		return "usages"
	case !sameSet(NamesOf(cert), terms.Names):
		return "names"
	case lifeOf(cert) != terms.Life.AsDuration():
		return "days"
	}
	return ""
}

// NamesOf returns a certificate's DNS names and addresses.
func NamesOf(cert *x509.Certificate) []string {
	names := slices.Clone(cert.DNSNames)
	for _, address := range cert.IPAddresses {
		names = append(names, address.String())
	}
	return names
}

// Issued returns when a certificate was made.
func Issued(cert *x509.Certificate) time.Time { return cert.NotBefore.Add(clockSkew) }

// Renewal returns when a certificate has a third of its life left.
func Renewal(cert *x509.Certificate) time.Time { return cert.NotAfter.Add(-lifeOf(cert) / 3) }

func lifeOf(cert *x509.Certificate) time.Duration {
	return cert.NotAfter.Sub(cert.NotBefore) - clockSkew
}

func sameSet(a, b []string) bool { return slices.Equal(sets.Union(a), sets.Union(b)) }
