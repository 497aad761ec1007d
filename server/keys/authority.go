package keys

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
)

const caPurpose = "CA key"

// Unseal loads a master's seal key and the cluster's own CA, and makes both at the first start.
func Unseal(store *cluster.Store, path string, log *slog.Logger) (Keyring, *pki.Authority, error) {
	fresh := store.Authority() == nil
	key, err := LoadSealKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		if !fresh {
			return Keyring{}, nil, fmt.Errorf("%s is missing, and this cluster's CA cannot be opened without it: put it back. %s", path, SealKeyRemedy)
		}
		key, err = CreateSealKey(path)
	}
	k := Keyring{Store: store, Seal: key, Log: log}
	if err == nil && fresh {
		err = k.createAuthority()
	}
	if err != nil {
		return Keyring{}, nil, err
	}
	authority, err := k.openAuthority()
	return k, authority, err
}

func (k Keyring) openAuthority() (*pki.Authority, error) {
	stored := k.Store.Authority()
	keyText, err := k.Seal.Open(caPurpose, stored.SealedKey)
	if err != nil {
		return nil, err
	}
	key, err := pki.ParseKey(string(keyText))
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(stored.Certificate)
	return &pki.Authority{Certificate: cert, Key: key}, err
}

func (k Keyring) createAuthority() error {
	// First, since only a start that finds no CA comes here again.
	if err := k.MakeIdentity(); err != nil {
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
	return k.Store.Commit(&storepb.Command{Change: &storepb.Command_SetAuthority{SetAuthority: &storepb.Authority{
		Certificate: authority.Certificate.Raw, SealedKey: k.Seal.Seal(caPurpose, []byte(keyText)),
	}}})
}
