package api

import (
	"bytes"
	"errors"
	"io/fs"

	"kmaster/internal/api/blob"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
)

func (s *minionService) FetchBlobs(request *pb.FetchBlobsRequest, stream pb.MinionService_FetchBlobsServer) error {
	run, err := s.jobs.RunningApply(stream.Context(), request.Job)
	if err != nil {
		return err
	}
	if err := s.jobs.FetchRevision(stream.Context(), run.Job); err != nil {
		return err
	}
	share, err := s.assigner.FileAccessOf(run.Job.Spec.GetApply().Revision, run.Node)
	if err != nil {
		return err
	}
	for _, hash := range request.Hashes {
		allowed, err := share.Blob(hash)
		if err != nil {
			return err
		}
		err = s.sendBlob(stream, hash, allowed)
		if errors.Is(err, blob.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
			s.log.Error("a stored file is damaged or missing", "blob", hash)
			return errors.New("a file of this revision is damaged or missing on the master: apply the tree again to upload it")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *minionService) sendBlob(stream pb.MinionService_FetchBlobsServer, hash string, allowed assign.Blob) error {
	send := func(chunk *pb.BlobChunk) error { return stream.Send(&pb.FetchBlobsResponse{Chunk: chunk}) }
	if allowed.Data != nil {
		return blob.Send(hash, allowed.Size, bytes.NewReader(allowed.Data), send)
	}
	content, err := s.copies.Revisions.Open(hash)
	if err != nil {
		return err
	}
	defer content.Close()
	return blob.Send(hash, allowed.Size, content, send)
}
