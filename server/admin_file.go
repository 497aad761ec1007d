package server

import (
	"crypto/ecdsa"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/durable"
	"kmaster/server/fsm"
)

// minCertificateLife leaves room to renew, given that certificates count in whole seconds.
const minCertificateLife = 3 * time.Second

// adminFile is this master's admin.yaml, as it was last written.
type adminFile struct {
	path, seed, addresses string
	cert                  *x509.Certificate
	warned                time.Time // of the CA's expiry
}

// adminKey needs no commit, so every master has the same key from its first moment, with or without a quorum.
func (s *Server) adminKey(seed string) (key *ecdsa.PrivateKey, hash []byte, err error) {
	return s.authority.DeriveKey("built-in admin " + seed)
}

// masterAddresses lists where the masters are, this one first.
func (s *Server) masterAddresses() []string {
	addresses := []string{s.address}
	for _, m := range s.store.Masters() {
		if m.ID != s.store.ID && !slices.Contains(addresses, m.Address) {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}

// refreshAdminFile writes the file if its key was revoked, its certificate is due or the masters have changed.
func (s *Server) refreshAdminFile(file *adminFile) error {
	now := time.Now()
	if warning := pki.CAWarning(s.authority.Certificate, now); warning != "" && now.Sub(file.warned) > 24*time.Hour {
		s.log.Warn(warning)
		file.warned = now
	}
	seed, addresses := s.store.User(fsm.BuiltInAdmin).Seed, strings.Join(s.masterAddresses(), ",")
	if file.cert != nil && !pki.IsDue(file.cert, now) && file.seed == seed && file.addresses == addresses {
		return nil
	}
	key, _, err := s.adminKey(seed)
	if err != nil {
		return err
	}
	cert, err := s.authority.Issue(pki.Identity{Role: pki.User, Name: fsm.BuiltInAdmin}, key.Public())
	if err != nil {
		return err
	}
	credentials := pki.Credentials{Master: addresses, CA: pki.EncodeCertificate(s.authority.Certificate.Raw), Cert: pki.EncodeCertificate(cert.Raw)}
	if credentials.Key, err = pki.EncodeKey(key); err != nil {
		return err
	}
	data, err := credentials.Encode("Whoever has this file is root on every node. `kmaster users remove admin` revokes every copy of it.")
	if err != nil {
		return err
	}
	if err := durable.WriteFile(file.path, data, 0o600); err != nil {
		return err
	}
	file.seed, file.addresses, file.cert = seed, addresses, cert
	return nil
}
