package server

import (
	"context"
	"errors"
	"slices"

	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// confirmCAs tells a rotation of each phase that this master's streams and admin.yaml have followed, until ctx ends.
func (s *Server) confirmCAs(ctx context.Context, served <-chan *storepb.Authority) {
	for {
		var authority *storepb.Authority
		select {
		case <-ctx.Done():
			return
		case authority = <-served:
		}
		for logged := ""; len(served) == 0; {
			err := s.confirmCA(ctx, authority)
			if err == nil || wait.Sleep(ctx, retryPause) != nil {
				break
			}
			if err.Error() != logged && !errors.Is(err, cluster.ErrNotCommitted) {
				logged = err.Error()
				s.Log.Warn("this master has yet to confirm a phase of the CA's rotation", "error", err)
			}
		}
	}
}

func (s *Server) confirmCA(ctx context.Context, authority *storepb.Authority) error {
	trusted := s.CAs().Trusted
	opened := trusted[len(trusted)-1].Generation >= fsm.NewestGeneration(authority) && trusted[0].Generation >= authority.Generation
	if !opened || authority.Rotation == "" || slices.Contains(authority.ConfirmedBy, s.Store.ID) {
		return nil
	}
	if err := s.Store.KeepAuthority(); err != nil {
		return err
	}
	if err := s.Store.Sync(ctx); err != nil { // it may still be replaying its log
		return err
	}
	confirm := &storepb.ConfirmAuthority{Rotation: authority.Rotation, Phase: authority.Phase, Master: s.Store.ID}
	return s.Store.Commit(&storepb.Command{Change: &storepb.Command_ConfirmAuthority{ConfirmAuthority: confirm}})
}
