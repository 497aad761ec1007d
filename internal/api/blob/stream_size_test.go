package blob

import (
	"bytes"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	pb "kmaster/proto/kmaster/v1"
)

func TestAChunkFillsTheBufferThatGRPCGivesIt(t *testing.T) {
	data := make([]byte, 1<<20)
	err := Send(Sum(data), int64(len(data)), bytes.NewReader(data), func(chunk *pb.BlobChunk) error {
		size := proto.Size(&pb.FetchBlobsResponse{Chunk: chunk})
		if held := cap(*mem.DefaultBufferPool().Get(size)); !chunk.Last && held > 2*size {
			t.Errorf("a message of %d bytes holds a buffer of %d", size, held)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
