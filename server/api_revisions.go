package server

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	maxSnapshot = 16 << 10
	// Lists of history show the newest entries only.
	maxListed = 1000
)

type operatorAPI struct {
	pb.UnimplementedOperatorServiceServer
	*Server
}

// commit records a change in the caller's name.
func (a *operatorAPI) commit(ctx context.Context, command *storepb.Command) error {
	command.User = caller(ctx)
	return a.store.Commit(command)
}

func (a *operatorAPI) MissingBlobs(_ context.Context, request *pb.MissingBlobsRequest) (*pb.MissingBlobsResponse, error) {
	return &pb.MissingBlobsResponse{Hashes: slices.DeleteFunc(request.Hashes, func(hash string) bool {
		_, present := a.blobs.Size(hash)
		return present
	})}, nil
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
	revision, err := a.catalog.Describe(request.Snapshot)
	if err != nil {
		return nil, err
	}
	if a.store.Revision(revision.Id) == nil {
		err = a.commit(ctx, &storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: revision}})
	}
	return &pb.CreateRevisionResponse{Revision: a.store.Revision(revision.Id)}, err
}

func (a *operatorAPI) ListRevisions(context.Context, *pb.ListRevisionsRequest) (*pb.ListRevisionsResponse, error) {
	revisions := a.store.Revisions()
	return &pb.ListRevisionsResponse{Revisions: revisions[:min(len(revisions), maxListed)], FleetDefault: a.store.FleetDefault()}, nil
}
