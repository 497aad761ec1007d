package keys

import (
	"filippo.io/age"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

const identityName = "key of the pillar's secrets"

// MakeIdentity makes the key of the pillar's secrets. That is part of founding a cluster, so that every backup has it.
func (k Keyring) MakeIdentity() error {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	return k.commit(identityName, []byte(identity.Recipient().String()), identity.String())
}

// Recipient returns the public key to which pillar values are encrypted.
func (k Keyring) Recipient() string { return string(k.Store.Key(identityName).GetPublic()) }

// Identity returns the key that decrypts pillar values.
func Identity(state *fsm.State, key *SealKey) (*age.X25519Identity, error) {
	text, err := key.Open(identityName, state.Key(identityName).GetSealed())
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
