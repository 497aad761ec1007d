package drift

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/durable"
	pb "kmaster/proto/kmaster/v1"
)

const keptVersion = 1

var errNewer = errors.New("it was written by a newer kminion")

// shelf is the two files that outlive the process: the desired state, and the reason why repair is held, if it is.
type shelf struct{ dir, root string }

func (s shelf) desiredPath() string { return filepath.Join(s.dir, "desired") }
func (s shelf) holdPath() string    { return filepath.Join(s.dir, "repair.hold") }

// load returns an empty record if there is none, or with an error.
func (s shelf) load() (*pb.KeptDesired, error) {
	kept := &pb.KeptDesired{}
	data, err := os.ReadFile(s.desiredPath())
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil
	} else if err == nil {
		err = proto.Unmarshal(data, kept)
	}
	switch {
	case err != nil:
	case kept.Version > keptVersion:
		err = errNewer
	case kept.Version == 0:
		err = errors.New("it is damaged")
	case kept.State != nil && kept.State.Root != s.root:
		return &pb.KeptDesired{}, nil // it describes another folder
	default:
		return kept, nil
	}
	return &pb.KeptDesired{}, fmt.Errorf("cannot read the desired state in %s: %w", s.desiredPath(), err)
}

func (s shelf) save(kept *pb.KeptDesired) error {
	kept.Version = keptVersion
	data, err := proto.Marshal(kept)
	if err != nil {
		return err
	}
	return durable.WriteFile(s.desiredPath(), data, 0o600)
}

func (s shelf) remove(path string) error {
	if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return durable.SyncDir(s.dir)
}

// hold returns why nothing may be repaired, or "".
func (s shelf) hold() string {
	text, err := os.ReadFile(s.holdPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err.Error()
	}
	return string(text)
}

func (s shelf) setHold(reason string) error {
	if reason == "" {
		return s.remove(s.holdPath())
	}
	return durable.WriteFile(s.holdPath(), []byte(reason), 0o600)
}
