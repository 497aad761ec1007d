package keyring

import (
	"fmt"

	"filippo.io/age"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/seal"
	"kmaster/server/store"
)

const identityName = "key of the pillar's secrets"

// Recipient returns the public key to which pillar values are encrypted, and makes the pair if need be.
func (k Keyring) Recipient() (string, error) {
	if k.Store.Key(identityName) == nil {
		identity, err := age.GenerateX25519Identity()
		if err == nil {
			err = k.commit(identityName, []byte(identity.Recipient().String()), identity.String())
		}
		if err != nil {
			return "", fmt.Errorf("make the %s: %w", identityName, err)
		}
	}
	return string(k.Store.Key(identityName).Public), nil
}

// Identity returns the key that decrypts pillar values, or nil if nobody has asked for its Recipient yet.
func Identity(state *store.State, key *seal.Key) (*age.X25519Identity, error) {
	stored := state.Key(identityName)
	if stored == nil {
		return nil, nil //nolint:nilnil // a cluster without the key is no fault
	}
	text, err := key.Open(identityName, stored.Sealed)
	if err != nil {
		return nil, err
	}
	return age.ParseX25519Identity(string(text))
}

func (k Keyring) commit(name string, public []byte, private string) error {
	k.Log.Info("making a key", "name", name)
	sealed := &storepb.SealedKey{Name: name, Public: public, Sealed: k.Seal.Seal(name, []byte(private))}
	return k.Store.Commit(&storepb.Command{Change: &storepb.Command_CreateKey{CreateKey: sealed}})
}
