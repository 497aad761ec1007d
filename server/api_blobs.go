package server

import (
	"errors"
	"fmt"
	"io/fs"

	"kmaster/internal/blob"
	pb "kmaster/proto/kmaster/v1"
)

func (a *minionAPI) FetchBlobs(request *pb.FetchBlobsRequest, stream pb.MinionService_FetchBlobsServer) error {
	job, task := a.store.Task(request.Job, caller(stream.Context()))
	if !started(task) || job.Spec.GetApply() == nil {
		return errors.New("this node is not running that apply")
	}
	if err := a.fetchRevision(stream.Context(), job); err != nil {
		return err
	}
	sizes, err := a.catalog.Public(job.Spec.GetApply().Revision)
	if err != nil {
		return err
	}
	for _, hash := range request.Hashes {
		size, public := sizes[hash]
		if !public {
			return fmt.Errorf("the blob %.64q is not a state file of the job's revision", hash)
		}
		err := a.sendBlob(stream, hash, size)
		if errors.Is(err, blob.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
			a.log.Error("a stored file is damaged or missing", "blob", hash)
			return errors.New("a file of this revision is damaged or missing on the master: apply the tree again to upload it")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *minionAPI) sendBlob(stream pb.MinionService_FetchBlobsServer, hash string, size int64) error {
	content, err := a.blobCopies.Open(hash)
	if err != nil {
		return err
	}
	defer content.Close()
	return blob.Send(hash, size, content, func(chunk *pb.BlobChunk) error { return stream.Send(&pb.FetchBlobsResponse{Chunk: chunk}) })
}
