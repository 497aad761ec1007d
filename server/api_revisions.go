package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
)

const (
	maxSnapshot = 16 << 10
	// Lists of history show the newest entries only.
	maxListed = 1000
)

func (a *operatorAPI) MissingBlobs(_ context.Context, request *pb.MissingBlobsRequest) (*pb.MissingBlobsResponse, error) {
	return &pb.MissingBlobsResponse{Hashes: a.blobCopies.Needed(request.Hashes)}, nil
}

func (a *operatorAPI) UploadBlobs(stream pb.OperatorService_UploadBlobsServer) error {
	err := a.blobs.Receive(func() (*pb.BlobChunk, error) {
		request, err := stream.Recv()
		return request.GetChunk(), err
	})
	if err != nil {
		return err
	}
	return stream.SendAndClose(&pb.UploadBlobsResponse{})
}

func (a *operatorAPI) CreateRevision(ctx context.Context, request *pb.CreateRevisionRequest) (*pb.CreateRevisionResponse, error) {
	if proto.Size(request.Snapshot) > maxSnapshot {
		return nil, errors.New("the revision's description is too large")
	}
	if request.OnlyIfHeld && !a.blobCopies.Holds(request.Snapshot) {
		return &pb.CreateRevisionResponse{}, nil
	}
	var hashes []string
	var absent error
	if !a.store.Lone() { // the caller may have uploaded to another master
		if hashes, absent = a.shelves().FetchRevision(ctx, request.Snapshot); errors.Is(absent, cluster.ErrNotCommitted) {
			return nil, absent
		}
	}
	revision, err := a.catalog.Describe(request.Snapshot)
	if err := cmp.Or(err, absent); err != nil {
		return nil, err
	}
	if err := a.blobCopies.Spread(ctx, hashes); err != nil {
		return nil, err
	}
	if !a.store.RevisionUsedSince(revision.Id, time.Now().Add(-a.janitor.Grace()/2)) { // or it might be pruned before its job comes
		err = a.commit(ctx, &storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: revision}})
	}
	return &pb.CreateRevisionResponse{Revision: a.store.Revision(revision.Id)}, err
}

func (a *operatorAPI) ListRevisions(context.Context, *pb.ListRevisionsRequest) (*pb.ListRevisionsResponse, error) {
	revisions := a.store.Revisions()
	return &pb.ListRevisionsResponse{Revisions: revisions[:min(len(revisions), maxListed)], FleetDefault: a.store.FleetDefault(), History: a.store.History()}, nil
}
