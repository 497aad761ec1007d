package keys

import (
	"crypto/x509"
	"fmt"
	"time"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// Certify signs a request with a named CA, on the given terms. The holder is for the log.
func (k Keyring) Certify(holder, caName string, terms *pb.Terms, request []byte) (cert, ca *x509.Certificate, err error) {
	proven, err := pki.ParseRequest(request)
	if err != nil {
		return nil, nil, fmt.Errorf("the certificate request: %w", err)
	}
	authority, err := k.CA(caName)
	if err != nil {
		return nil, nil, err
	}
	if cert, err = authority.Certify(terms, proven.PublicKey, time.Now()); err != nil {
		return nil, nil, err
	}
	k.Log.Info("certificate signed", "for", holder, "ca", caName, "subject", cert.Subject.String(), "names", terms.Names,
		"serial", cert.SerialNumber.Text(16), "expires", cert.NotAfter)
	return cert, authority.Certificate, nil
}
