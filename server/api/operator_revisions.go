package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
)

const maxSnapshot = 16 << 10

// MissingBlobs asks a limited operator for nothing, and so confirms no guess at a pillar file either.
func (s *operatorService) MissingBlobs(ctx context.Context, request *pb.MissingBlobsRequest) (*pb.MissingBlobsResponse, error) {
	if auth.IsLimited(ctx) {
		return &pb.MissingBlobsResponse{}, nil
	}
	return &pb.MissingBlobsResponse{Hashes: s.copies.Revisions.Needed(request.Hashes)}, nil
}

func (s *operatorService) UploadBlobs(stream pb.OperatorService_UploadBlobsServer) error {
	err := s.blobs.Receive(func() (*pb.BlobChunk, error) {
		request, err := stream.Recv()
		return request.GetChunk(), err
	})
	if err != nil {
		return err
	}
	return stream.SendAndClose(&pb.UploadBlobsResponse{})
}

func (s *operatorService) CreateRevision(ctx context.Context, request *pb.CreateRevisionRequest) (*pb.CreateRevisionResponse, error) {
	if auth.IsLimited(ctx) { // whose tree is only looked for among the applied revisions
		found, err := s.store.FindApplied(auth.User(ctx), request.Snapshot)
		return &pb.CreateRevisionResponse{Revision: found}, auth.Denied(err)
	}
	if proto.Size(request.Snapshot) > maxSnapshot {
		return nil, errors.New("the revision's description is too large")
	}
	if request.OnlyIfHeld && !s.copies.Revisions.Holds(request.Snapshot) {
		return &pb.CreateRevisionResponse{}, nil
	}
	var hashes []string
	var absent error
	if !s.store.Lone() { // the caller may have uploaded to another master
		if hashes, absent = s.copies.FetchRevision(ctx, request.Snapshot); errors.Is(absent, cluster.ErrNotCommitted) {
			return nil, absent
		}
	}
	revision, err := s.assigner.Describe(request.Snapshot)
	if err := cmp.Or(err, absent); err != nil {
		return nil, err
	}
	if err := s.copies.Revisions.Spread(ctx, hashes); err != nil {
		return nil, err
	}
	if !s.store.RevisionUsedSince(revision.Id, time.Now().Add(-s.grace/2)) { // or it might be pruned before its job comes
		err = auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: revision}})
	}
	return &pb.CreateRevisionResponse{Revision: s.store.Revision(revision.Id)}, err
}

func (s *operatorService) ListRevisions(context.Context, *pb.ListRevisionsRequest) (*pb.ListRevisionsResponse, error) {
	revisions := s.store.Revisions()
	return &pb.ListRevisionsResponse{Revisions: revisions[:min(len(revisions), maxListed)], FleetDefault: s.store.FleetDefault(), History: s.store.RevisionHistory()}, nil
}
