package server

import (
	"context"
	"sync"
	"time"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/blobsync"
	"kmaster/server/cluster/peers"
)

const retryPause = 200 * time.Millisecond

// connect links this master to the others. It waits for none of them: they may need it for their quorum.
func (s *Server) connect() error {
	if err := s.Store.CheckAddress(s.Advertised); err != nil {
		return err
	}
	if s.Store.Lone() {
		if err := s.recordAddress(); err != nil {
			return err
		}
		if _, err := s.Store.RaiseVersion(); err != nil {
			return err
		}
	}
	tlsConfig, err := s.CAs.PeerConfig(s.Store.ID)
	if err != nil {
		return err
	}
	s.Peers = peers.Start(s.Store, s.Advertised, tlsConfig, s.Log)
	s.own(s.Peers)
	s.Copies = blobsync.Stores{
		Revisions: blobsync.New(storepb.BlobStore_BLOB_STORE_REVISIONS, s.Blobs, s.Store, s.Peers),
		Results:   blobsync.New(storepb.BlobStore_BLOB_STORE_RESULTS, s.Packs, s.Store, s.Peers),
		Log:       s.Log,
	}
	return nil
}

// runMembership writes admin.yaml and keeps up this master's membership. It comes last in a start, so that a stop begins
// with handing over leadership.
func (s *Server) runMembership(adminPath string) error {
	file := &adminFile{path: adminPath}
	if err := s.refreshAdminFile(file); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.becomeVoter(ctx) })
	running.Go(func() { s.Store.WhileLeading(ctx, s.raiseVersion) })
	running.Go(func() { s.Copies.Keep(ctx) })
	running.Go(func() { s.followAccess(ctx, file) })
	s.closers = append(s.closers, func() error {
		cancel()
		s.Store.HandOver()
		running.Wait()
		return nil
	})
	return nil
}

// raiseVersion waits until every master has this one's cluster version, and puts it in force.
func (s *Server) raiseVersion(ctx context.Context) {
	for before := s.Store.ClusterVersion(); before < wire.Protocol && wait.Sleep(ctx, retryPause) == nil; {
		if done, _ := s.Store.RaiseVersion(); done { // after an error, the next try or the next leader does it
			s.Log.Info("every master is upgraded", "cluster_version", s.Store.ClusterVersion())
			return
		}
	}
}

func (s *Server) recordAddress() error {
	if s.Store.Member(s.Store.ID).GetAddress() == s.Advertised {
		return nil
	}
	return s.Store.ChangeMaster(&storepb.ChangeMaster{Id: s.Store.ID, Address: s.Advertised})
}

// becomeVoter records where this master listens and, if it is joining, asks for a vote once it has everything.
func (s *Server) becomeVoter(ctx context.Context) {
	for logged := ""; wait.Sleep(ctx, retryPause) == nil; {
		if !s.Store.InTouch() {
			continue
		}
		err := s.catchUp(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != logged {
			logged = err.Error()
			s.Log.Warn("this master has yet to catch up", "error", err)
		}
	}
}

func (s *Server) catchUp(ctx context.Context) error {
	if err := s.Store.Sync(ctx); err != nil {
		return err
	}
	if err := s.recordAddress(); err != nil || s.Store.Member(s.Store.ID).GetStatus() != storepb.MemberStatus_MEMBER_STATUS_JOINING {
		return err
	}
	if err := s.Copies.Complete(ctx); err != nil {
		return err
	}
	err := s.Store.ChangeMaster(&storepb.ChangeMaster{Id: s.Store.ID, Status: storepb.MemberStatus_MEMBER_STATUS_CAUGHT_UP})
	if err == nil {
		s.Log.Info("this master has caught up, and gets a vote", "id", s.Store.ID)
	}
	return err
}
