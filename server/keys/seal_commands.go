package keys

import (
	"cmp"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
	"kmaster/server/sealed"
)

// Attach makes the key follow a store's state, and seal anew what a command has taken over from before a rotation.
// It must come before the key is shared.
func (k *SealKey) Attach(store *cluster.Store) {
	k.Follow(store.State)
	store.BeforeCommit(k.resealCommand)
}

func (k *SealKey) resealCommand(command *storepb.Command) (failure error) {
	if k.state.SealKey() == nil {
		return nil
	}
	sealed.Replace(command, func(value []byte) []byte {
		resealed, err := k.Reseal(value)
		failure = cmp.Or(failure, err)
		return resealed
	})
	return failure
}
