package server

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/blobsync"
	"kmaster/server/cluster/peers"
)

const enlistPause = 200 * time.Millisecond

// connect links this master to the others. It waits for none of them: they may need it for their quorum.
func (s *Server) connect() error {
	if err := s.store.CheckAddress(s.address); err != nil {
		return err
	}
	if s.store.Lone() {
		if err := s.recordAddress(); err != nil {
			return err
		}
		if _, err := s.store.RaiseVersion(); err != nil {
			return err
		}
	}
	tlsConfig, err := s.authority.PeerConfig(s.store.ID)
	if err != nil {
		return err
	}
	s.peers = peers.Start(s.store, s.address, tlsConfig, s.log)
	s.own(s.peers)
	s.blobCopies = blobsync.New(storepb.BlobStore_BLOB_STORE_REVISIONS, s.blobs, s.store, s.peers)
	s.packCopies = blobsync.New(storepb.BlobStore_BLOB_STORE_RESULTS, s.packs, s.store, s.peers)
	return nil
}

func (s *Server) shelves() blobsync.Stores {
	return blobsync.Stores{Revisions: s.blobCopies, Results: s.packCopies, Log: s.log}
}

func (s *Server) registerCluster(api grpc.ServiceRegistrar, dataDir string) {
	pb.RegisterMastersServiceServer(api, &mastersAPI{Server: s})
	storepb.RegisterJoinServiceServer(api, &joinAPI{Server: s, sealPath: filepath.Join(dataDir, sealFile)})
	storepb.RegisterPeerServiceServer(api, &peerAPI{Server: s})
	storepb.RegisterReplicaServiceServer(api, blobsync.Service{Stores: s.shelves()})
}

// takePart writes admin.yaml and keeps up this master's membership. It comes last in a start, so that a stop begins
// with handing over leadership.
func (s *Server) takePart(adminPath string) error {
	file := &adminFile{path: adminPath}
	if err := s.refreshAdminFile(file); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.enlist(ctx) })
	running.Go(func() { s.store.WhileLeading(ctx, s.raiseVersion) })
	running.Go(func() { s.shelves().Keep(ctx) })
	running.Go(func() { s.followAccess(ctx, file) })
	s.closers = append(s.closers, func() error {
		cancel()
		s.store.HandOver()
		running.Wait()
		return nil
	})
	return nil
}

// raiseVersion waits until every master has this one's cluster version, and puts it in force.
func (s *Server) raiseVersion(ctx context.Context) {
	for before := s.store.ClusterVersion(); before < wire.Protocol && wait.Sleep(ctx, enlistPause) == nil; {
		if done, _ := s.store.RaiseVersion(); done { // after an error, the next try or the next leader does it
			s.log.Info("every master is upgraded", "cluster_version", s.store.ClusterVersion())
			return
		}
	}
}

func (s *Server) recordAddress() error {
	if s.store.Member(s.store.ID).GetAddress() == s.address {
		return nil
	}
	return s.store.ChangeMaster(&storepb.ChangeMaster{Id: s.store.ID, Address: s.address})
}

// enlist records where this master listens and, if it is joining, asks for a vote once it has everything.
func (s *Server) enlist(ctx context.Context) {
	for complaint := ""; wait.Sleep(ctx, enlistPause) == nil; {
		if !s.store.InTouch() {
			continue
		}
		err := s.catchUp(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != complaint {
			complaint = err.Error()
			s.log.Warn("this master has yet to catch up", "error", err)
		}
	}
}

func (s *Server) catchUp(ctx context.Context) error {
	if err := s.store.Sync(ctx); err != nil {
		return err
	}
	if err := s.recordAddress(); err != nil || s.store.Member(s.store.ID).GetStatus() != storepb.MemberStatus_MEMBER_STATUS_JOINING {
		return err
	}
	if err := s.shelves().Complete(ctx); err != nil {
		return err
	}
	err := s.store.ChangeMaster(&storepb.ChangeMaster{Id: s.store.ID, Status: storepb.MemberStatus_MEMBER_STATUS_CAUGHT_UP})
	if err == nil {
		s.log.Info("this master has caught up, and gets a vote", "id", s.store.ID)
	}
	return err
}
