package minion

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// fetch brings files into the cache. It gives up when nothing has come for masterTimeout.
func (c *masterClient) fetch(ctx context.Context, hashes []string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	giveUp := time.AfterFunc(masterTimeout, cancel)
	defer giveUp.Stop()
	retrying := false
	err := c.call(ctx, func() error {
		if retrying {
			hashes = slices.DeleteFunc(hashes, c.cache.Intact)
		}
		retrying = true
		stream, err := c.api.FetchBlobs(ctx, &pb.FetchBlobsRequest{Job: c.job, Hashes: hashes})
		if err != nil {
			return err
		}
		return c.cache.Receive(func() (*pb.BlobChunk, error) {
			response, err := stream.Recv()
			if err == nil {
				giveUp.Reset(masterTimeout)
			}
			return response.GetChunk(), err
		})
	})
	if err != nil {
		return fmt.Errorf("fetch files from the master: %w", wire.Plain(err))
	}
	return nil
}
