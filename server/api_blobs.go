package server

import (
	"bytes"
	"errors"
	"io/fs"

	"kmaster/internal/api/blob"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
)

func (a *minionAPI) FetchBlobs(request *pb.FetchBlobsRequest, stream pb.MinionService_FetchBlobsServer) error {
	job, task := a.store.Task(request.Job, caller(stream.Context()))
	node := a.store.Node(caller(stream.Context()))
	if node == nil || !started(task) || job.Spec.GetApply() == nil {
		return errors.New("this node is not running that apply")
	}
	if err := a.fetchRevision(stream.Context(), job); err != nil {
		return err
	}
	share, err := a.catalog.ShareOf(job.Spec.GetApply().Revision, node)
	if err != nil {
		return err
	}
	for _, hash := range request.Hashes {
		allowed, err := share.Blob(hash)
		if err != nil {
			return err
		}
		err = a.sendBlob(stream, hash, allowed)
		if errors.Is(err, blob.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
			a.log.Error("a stored file is damaged or missing", "blob", hash)
			return errors.New("a file of this revision is damaged or missing on the master: apply the tree again to upload it")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *minionAPI) sendBlob(stream pb.MinionService_FetchBlobsServer, hash string, allowed assign.Blob) error {
	send := func(chunk *pb.BlobChunk) error { return stream.Send(&pb.FetchBlobsResponse{Chunk: chunk}) }
	if allowed.Data != nil {
		return blob.Send(hash, allowed.Size, bytes.NewReader(allowed.Data), send)
	}
	content, err := a.blobCopies.Open(hash)
	if err != nil {
		return err
	}
	defer content.Close()
	return blob.Send(hash, allowed.Size, content, send)
}
