package server

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/durable"
	"kmaster/internal/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/seal"
)

const caPurpose = "CA key"

// unseal loads the seal key and the CA, and makes both at the first start.
func (s *Server) unseal(path string) (*seal.Key, error) {
	fresh := s.store.Authority() == nil
	key, err := seal.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		if !fresh {
			return nil, fmt.Errorf("%s is missing, and this cluster's CA cannot be opened without it: put it back", path)
		}
		key, err = seal.Create(path)
	}
	if err == nil && fresh {
		err = s.createAuthority(key)
	}
	if err != nil {
		return nil, err
	}

	stored := s.store.Authority()
	keyText, err := key.Open(caPurpose, stored.SealedKey)
	if err != nil {
		return nil, err
	}
	s.authority = &pki.Authority{}
	if s.authority.Key, err = pki.ParseKey(string(keyText)); err != nil {
		return nil, err
	}
	s.authority.Certificate, err = x509.ParseCertificate(stored.Certificate)
	return key, err
}

func (s *Server) createAuthority(key *seal.Key) error {
	authority, err := pki.NewAuthority()
	if err != nil {
		return err
	}
	keyText, err := pki.EncodeKey(authority.Key)
	if err != nil {
		return err
	}
	return s.store.Commit(&storepb.Command{Change: &storepb.Command_SetAuthority{SetAuthority: &storepb.Authority{
		Certificate: authority.Certificate.Raw, SealedKey: key.Seal(caPurpose, []byte(keyText)),
	}}})
}

// writeAdminFile issues new credentials at every start. Copies of earlier ones stay valid.
func (s *Server) writeAdminFile(path string) error {
	cert, key, err := s.authority.IssueWithKey(pki.Identity{Role: pki.Admin, Name: "admin"})
	if err != nil {
		return err
	}
	keyText, err := pki.EncodeKey(key)
	if err != nil {
		return err
	}
	addresses := append([]string{s.address}, slices.DeleteFunc(s.masterAddresses(), func(address string) bool { return address == s.address })...)
	data, err := yaml.Marshal(struct {
		Master string `yaml:"master"`
		CA     string `yaml:"ca"`
		Cert   string `yaml:"cert"`
		Key    string `yaml:"key"`
	}{strings.Join(addresses, ","), pki.EncodeCertificate(s.authority.Certificate.Raw), pki.EncodeCertificate(cert.Raw), keyText})
	if err != nil {
		return err
	}
	const head = "# Whoever has this file is root on every node. `kmaster serve` rewrites it at each start.\n"
	return durable.WriteFile(path, append([]byte(head), data...), 0o600)
}
