package backup

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// maxSmallEntry bounds the entries that are read whole.
const maxSmallEntry = 4096

// Contents is what an archive holds besides its files.
type Contents struct {
	Taken     time.Time
	SealKey   []byte
	State     *fsm.State
	Cancelled []string // the jobs that were open
	Summary   *pb.BackupSummary
}

type reader struct {
	tar   *tar.Reader
	entry *tar.Header
	files int64
}

// Read stores an archive's files and returns the rest. It reads in to its end, which is where a cut shows.
func Read(in io.Reader, blobs, packs *blob.Store) (*Contents, error) {
	buffered := bufio.NewReader(in)
	if err := checkVersion(buffered); err != nil {
		return nil, err
	}
	r, c := &reader{tar: tar.NewReader(buffered)}, &Contents{Summary: &pb.BackupSummary{}}
	if err := r.readHead(c); err != nil {
		return nil, err
	}
	if err := r.readFiles(blobsEntry, blobs); err != nil {
		return nil, err
	}
	if err := r.readFiles(packsEntry, packs); err != nil {
		return nil, err
	}
	summary, err := r.readSmall(summaryEntry)
	if err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(summary, c.Summary); err != nil {
		return nil, err
	}
	if c.Summary.Files != r.files {
		return nil, fmt.Errorf("it has %d of its %d files", r.files, c.Summary.Files)
	}
	_, err = io.Copy(io.Discard, buffered)
	return c, err
}

func checkVersion(in *bufio.Reader) error {
	line, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	var found int
	if _, err := fmt.Sscanf(string(line), headFormat, &found); err != nil {
		return errors.New("it is not a kmaster backup")
	}
	return durable.RequireVersion("it", "kmaster", found, version)
}

func (r *reader) readHead(c *Contents) (err error) {
	if err := r.next(); err != nil {
		return err
	}
	c.Taken = r.entry.ModTime
	if c.SealKey, err = r.readSmall(sealEntry); err != nil {
		return err
	}
	if err := r.next(); err != nil {
		return err
	}
	if err := r.expect(stateEntry); err != nil {
		return err
	}
	if c.State, c.Cancelled, err = fsm.ReadImage(r.tar, c.Taken); err != nil {
		return err
	}
	return r.next()
}

// next takes the end for an error, since nothing is read after the summary.
func (r *reader) next() (err error) {
	if r.entry, err = r.tar.Next(); errors.Is(err, io.EOF) {
		return errors.New("it is cut short")
	}
	return err
}

func (r *reader) expect(name string) error {
	if r.entry.Name != name {
		return fmt.Errorf("it has %.80q where %s belongs", r.entry.Name, name)
	}
	return nil
}

func (r *reader) readSmall(name string) ([]byte, error) {
	if err := r.expect(name); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r.tar, maxSmallEntry))
}

func (r *reader) readFiles(folder string, into *blob.Store) error {
	return into.PutAll(func(put func(string, io.Reader) error) error {
		for {
			hash, ours := strings.CutPrefix(r.entry.Name, folder+"/")
			if !ours {
				return nil
			}
			if err := put(hash, r.tar); err != nil {
				return err
			}
			r.files++
			if err := r.next(); err != nil {
				return err
			}
		}
	})
}
