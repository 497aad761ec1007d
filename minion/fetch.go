package minion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	pb "kmaster/proto/kmaster/v1"
)

// fetchPatience is how long a job waits for a master when it needs a file.
const fetchPatience = 5 * time.Minute

func (w *worker) fetch(ctx context.Context, job string, hashes []string) error {
	patience, cancel := context.WithCancel(ctx)
	defer cancel()
	giveUp := time.AfterFunc(fetchPatience, cancel)
	defer giveUp.Stop()
	retrying := false
	err := w.persist(patience, func() error {
		if retrying {
			hashes = slices.DeleteFunc(hashes, w.cache.Intact)
		}
		retrying = true
		stream, err := w.api.FetchBlobs(patience, &pb.FetchBlobsRequest{Job: job, Hashes: hashes})
		if err != nil {
			return err
		}
		return w.cache.Receive(func() (*pb.BlobChunk, error) {
			response, err := stream.Recv()
			if err == nil {
				giveUp.Reset(fetchPatience)
			}
			return response.GetChunk(), err
		})
	})
	if answer, remote := status.FromError(err); !remote {
		return fmt.Errorf("fetch files from the master: %w", err)
	} else if err != nil {
		return errors.New("fetch files from the master: " + answer.Message())
	}
	return nil
}
