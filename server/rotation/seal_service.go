package rotation

import (
	"bytes"
	"context"
	"errors"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

var errOutdated = errors.New("the leader, the masters or their key have changed meanwhile")

// SealService is a master's side of a rotation of seal.key. A request may arrive late, so each is checked against the
// state as it is by then.
type SealService struct {
	storepb.UnimplementedSealServiceServer
	Store *cluster.Store
	Seal  *keys.SealKey
}

// AddSealKey stores a new key.
func (s SealService) AddSealKey(ctx context.Context, request *storepb.AddSealKeyRequest) (*storepb.AddSealKeyResponse, error) {
	if err := s.Store.Sync(ctx); err != nil {
		return nil, err
	}
	return &storepb.AddSealKeyResponse{}, s.Seal.Add(request.Secret, func() error {
		if request.Term != s.Store.Term() || request.Edition != s.Store.State.Roster().GetEdition() || !bytes.Equal(request.Follows, s.Store.SealKey().GetId()) {
			return errOutdated
		}
		return nil
	})
}

// DropSealKeys deletes the earlier keys, after all that this master would need them for at its next start.
func (s SealService) DropSealKeys(ctx context.Context, request *storepb.DropSealKeysRequest) (*storepb.DropSealKeysResponse, error) {
	if err := s.Store.Sync(ctx); err != nil || request.Index == 0 {
		return &storepb.DropSealKeysResponse{}, err
	}
	return &storepb.DropSealKeysResponse{}, s.Seal.DropOthers(request.Keep, func() error {
		// A later rotation, or this one after a master has left, may have added a key that is about to be used.
		state := s.Store.SealKey()
		if !state.GetAlone() || !bytes.Equal(state.Id, request.Keep) ||
			state.Rotation != s.Store.LatestRotation().GetId() || state.RemovedMasters != fsm.RemovedMasters(s.Store.State.Roster()) {
			return errOutdated
		}
		return s.Store.Compact(ctx, request.Index)
	})
}
