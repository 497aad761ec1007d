package blob

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func chunksOf(t *testing.T, blobs ...[]byte) (chunks []*pb.BlobChunk) {
	for _, data := range blobs {
		err := Send(Sum(data), int64(len(data)), bytes.NewReader(data), func(chunk *pb.BlobChunk) error {
			chunks = append(chunks, chunk)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return chunks
}

func receive(s *Store, chunks []*pb.BlobChunk) error {
	return s.Receive(func() (next *pb.BlobChunk, err error) {
		if len(chunks) == 0 {
			return nil, io.EOF
		}
		next, chunks = chunks[0], chunks[1:]
		return next, nil
	})
}

func TestBlobsOfEverySizeSurviveAStream(t *testing.T) {
	s := must.Get(Open(t.TempDir(), Durable))
	var blobs [][]byte
	for size := range groupSize + 1 {
		blobs = append(blobs, make([]byte, size))
	}
	for _, size := range []int{511, 512, chunkSize - 1, chunkSize, chunkSize + 1, 3 * chunkSize} {
		blobs = append(blobs, make([]byte, size))
	}
	if err := receive(s, chunksOf(t, blobs...)); err != nil {
		t.Fatal(err)
	}
	for _, data := range blobs {
		content := must.Get(s.Open(Sum(data)))
		if !bytes.Equal(must.Get(io.ReadAll(content)), data) {
			t.Errorf("the blob of %d bytes differs", len(data))
		}
		content.Close()
	}
}

func TestABadStreamKeepsOnlyWholeBlobs(t *testing.T) {
	good, large := []byte("good"), make([]byte, 2*chunkSize)
	for name, bad := range map[string][]*pb.BlobChunk{
		"cut short":  chunksOf(t, large)[:1],
		"wrong hash": {{Hash: Sum(large), Data: []byte("other"), Last: true}},
		"a path":     {{Hash: "../escape", Last: true}},
		"no chunk":   {nil},
	} {
		s := must.Get(Open(t.TempDir(), Durable))
		err := receive(s, append(chunksOf(t, good), bad...))
		if _, kept := s.Size(Sum(large)); !errors.Is(err, ErrInvalid) || kept || !s.Intact(Sum(good)) || len(must.Get(os.ReadDir(s.incoming))) > 0 {
			t.Errorf("%s: error %v, and the store holds %v", name, err, must.Get(os.ReadDir(s.dir)))
		}
	}
}

func TestADamagedBlobIsNeverReadWhole(t *testing.T) {
	s := must.Get(Open(t.TempDir(), Cache))
	for _, damaged := range []string{"", "conten", "contenT", "content+"} {
		hash := must.Get(s.Put([]byte("content")))
		if err := os.WriteFile(filepath.Join(s.dir, hash), []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		content := must.Get(s.Open(hash))
		data, err := io.ReadAll(content)
		content.Close()
		if _, kept := s.Size(hash); !errors.Is(err, ErrDamaged) || len(data) > 0 || kept {
			t.Errorf("%q was read as %q with %v; kept: %v", damaged, data, err, kept)
		}
	}
}

func TestTrimDropsTheOldestUnusedBlobs(t *testing.T) {
	s := must.Get(Open(t.TempDir(), Cache))
	var hashes []string
	for i := range 4 {
		hashes = append(hashes, must.Get(s.Put([]byte{byte(i)})))
		if err := os.Chtimes(filepath.Join(s.dir, hashes[i]), time.Time{}, time.Unix(int64(1e9+i), 0)); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Trim(map[string]bool{hashes[0]: true}, 2*4096); err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{true, false, true, true} {
		if s.Intact(hashes[i]) != want {
			t.Errorf("blob %d: kept should be %v", i, want)
		}
	}
}
