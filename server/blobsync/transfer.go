package blobsync

import (
	"context"
	"errors"
	"io"
	"slices"

	"kmaster/internal/api/blob"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func (s *Set) pull(ctx context.Context, id string, hashes []string) error {
	conn, ok := s.peers.Conn(id)
	if !ok {
		return errSilent
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := storepb.NewReplicaServiceClient(conn).Get(ctx, &storepb.BlobList{Store: s.kind, Hashes: hashes})
	if err != nil {
		return err
	}
	return s.blobs.Receive(stream.Recv)
}

func (s *Set) push(ctx context.Context, id string, hashes []string) error {
	conn, ok := s.peers.Conn(id)
	if !ok {
		return errSilent
	}
	peer := storepb.NewReplicaServiceClient(conn)
	for batch := range slices.Chunk(hashes, batchSize) {
		lacking, err := peer.Lacks(ctx, &storepb.BlobList{Store: s.kind, Hashes: batch})
		if err == nil && len(lacking.Hashes) > 0 {
			err = s.put(ctx, peer, lacking.Hashes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) put(ctx context.Context, peer storepb.ReplicaServiceClient, hashes []string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := peer.Put(ctx)
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		err := s.send(hash, func(chunk *pb.BlobChunk) error {
			return stream.Send(&storepb.StoredChunk{Store: s.kind, Chunk: chunk})
		})
		if errors.Is(err, io.EOF) {
			break // the master ended the call, and its reply says why
		} else if err != nil {
			return err
		}
	}
	_, err = stream.CloseAndRecv()
	return err
}

func (s *Set) send(hash string, send func(*pb.BlobChunk) error) error {
	size, _ := s.blobs.Size(hash)
	content, err := s.blobs.Open(hash)
	if err != nil {
		return err
	}
	defer content.Close()
	return blob.Send(hash, size, content, send)
}

// Service answers the other masters' calls.
type Service struct {
	storepb.UnimplementedReplicaServiceServer
	Stores
}

func (s Stores) set(kind storepb.BlobStore) (*Set, error) {
	for _, set := range []*Set{s.Revisions, s.Results} {
		if set.kind == kind {
			return set, nil
		}
	}
	return nil, errors.New("there is no such blob store")
}

// Lacks says which blobs to Put.
func (s Service) Lacks(_ context.Context, request *storepb.BlobList) (*storepb.BlobList, error) {
	set, err := s.set(request.Store)
	if err != nil {
		return nil, err
	}
	return &storepb.BlobList{Store: request.Store, Hashes: set.Needed(request.Hashes)}, nil
}

// Put stores blobs in the store that the first message names.
func (s Service) Put(stream storepb.ReplicaService_PutServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	set, err := s.set(first.Store)
	if err != nil {
		return err
	}
	err = set.blobs.Receive(func() (chunk *pb.BlobChunk, err error) {
		message := first
		first = nil
		if message == nil {
			message, err = stream.Recv()
		}
		return message.GetChunk(), err
	})
	if err != nil {
		return err
	}
	return stream.SendAndClose(&storepb.PutResponse{})
}

// Get sends the blobs that are here and whole.
func (s Service) Get(request *storepb.BlobList, stream storepb.ReplicaService_GetServer) error {
	set, err := s.set(request.Store)
	if err != nil {
		return err
	}
	for _, hash := range request.Hashes {
		if set.blobs.Check(hash) {
			if err := set.send(hash, stream.Send); err != nil {
				return err
			}
		}
	}
	return nil
}
