package keys

import (
	"filippo.io/age"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// MakeIdentity makes the key of the pillar's secrets. That is part of founding a cluster, so that every backup has it.
func (k Keyring) MakeIdentity() error {
	key, err := k.NewIdentity()
	if err != nil {
		return err
	}
	return k.Store.Commit(&storepb.Command{Change: &storepb.Command_CreateKey{CreateKey: key}})
}

// NewIdentity returns a key for the pillar's secrets, which has yet to be committed.
func (k Keyring) NewIdentity() (*storepb.SealedKey, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	return k.sealKey(fsm.SecretKeyName, []byte(identity.Recipient().String()), identity.String()), nil
}

// Recipient returns the public key to which pillar values are encrypted.
func (k Keyring) Recipient() string { return string(k.Store.Key(fsm.SecretKeyName).GetPublic()) }

// Identities returns the keys that decrypt pillar values: the newest and, during a rotation, the one before it.
func Identities(state *fsm.State, seal *SealKey) (identities []*age.X25519Identity, err error) {
	for _, key := range state.SecretKeys() {
		text, err := seal.Open(key.Name, key.Sealed)
		if err != nil {
			return nil, err
		}
		identity, err := age.ParseX25519Identity(string(text))
		if err != nil {
			return nil, err
		}
		identities = append(identities, identity)
	}
	return identities, nil
}

func (k Keyring) sealKey(name string, public []byte, private string) *storepb.SealedKey {
	k.Log.Info("making a key", "name", name)
	return &storepb.SealedKey{Name: name, Public: public, Sealed: k.Seal.Seal(name, []byte(private))}
}
