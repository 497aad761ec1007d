package pki

import (
	"bytes"
	"crypto/x509"
	"slices"
)

// Chain is the certificates of a handshake. A node or a user sends only its own. A master sends one of its own from
// each CA that it trusts, oldest first and all for one key, and then its cluster's CAs, newest first.
type Chain []*x509.Certificate

// maxTrusted is how many CAs a cluster has during a rotation.
const maxTrusted = 2

func (c Chain) find(pin Pin) *x509.Certificate {
	if at := slices.IndexFunc(c, func(cert *x509.Certificate) bool { return PinOf(cert) == pin }); at >= 0 {
		return c[at]
	}
	return nil
}

// HasCA reports whether a master names a CA as its cluster's, now or formerly.
func (c Chain) HasCA(pin Pin) bool { return c.find(pin) != nil }

// HasNewerCA reports whether a master names a CA, and a newer one too.
func (c Chain) HasNewerCA(pin Pin) bool {
	newest := slices.IndexFunc(c, func(cert *x509.Certificate) bool { return cert.IsCA })
	return newest >= 0 && c[newest+1:].HasCA(pin)
}

// isCertifiedBy reports whether a CA has certified all that the first certificate says, whose key the handshake proves.
func (c Chain) isCertifiedBy(ca *x509.Certificate) bool {
	return slices.ContainsFunc(c[:min(len(c), maxTrusted)], func(cert *x509.Certificate) bool {
		return bytes.Equal(cert.RawSubjectPublicKeyInfo, c[0].RawSubjectPublicKeyInfo) && bytes.Equal(cert.RawSubject, c[0].RawSubject) &&
			cert.NotBefore.Equal(c[0].NotBefore) && cert.NotAfter.Equal(c[0].NotAfter) && cert.CheckSignatureFrom(ca) == nil
	})
}
