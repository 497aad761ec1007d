package server

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/keys"
)

const caPurpose = "CA key"

// unseal loads the seal key and the CA, and makes both at the first start.
func (s *Server) unseal(path string) (*keys.SealKey, error) {
	fresh := s.store.Authority() == nil
	key, err := keys.LoadSealKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		if !fresh {
			return nil, fmt.Errorf("%s is missing, and this cluster's CA cannot be opened without it: put it back. %s", path, keys.SealKeyRemedy)
		}
		key, err = keys.CreateSealKey(path)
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

func (s *Server) createAuthority(key *keys.SealKey) error {
	// First, since only a start that finds no CA comes here again.
	if err := (keys.Keyring{Store: s.store, Seal: key, Log: s.log}).MakeIdentity(); err != nil {
		return err
	}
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
