package drift

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
)

const (
	keptVersion = 1
	holdVersion = 1
	holdHeader  = "kminion-hold %d\n" // the reason follows

	sequenceVersion = 1
	sequenceHeader  = "kminion-sequence %d\n" // the number follows
)

// shelf is the files that outlive the process: the desired state, the reason why repair is held, if it is, and the
// sequence of the newest apply that the node has begun.
type shelf struct{ dir, root string }

func (s shelf) desiredPath() string { return filepath.Join(s.dir, "desired") }
func (s shelf) holdPath() string    { return filepath.Join(s.dir, "repair.hold") }

func (s shelf) sequencePath() string { return filepath.Join(s.dir, "repair.sequence") }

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
		return &pb.KeptDesired{}, durable.CheckVersion(s.desiredPath(), "kminion", int(kept.Version), keptVersion)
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

// lock waits until no other apply, undo or repair is under way. The run lock will not do: each reads the hold before
// its run, and may set it afterwards.
func (s shelf) lock(ctx context.Context) (io.Closer, error) {
	if err := durable.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	return durable.Lock(ctx, filepath.Join(s.dir, "repair.lock"))
}

// hold returns why nothing may be repaired, or "". A file that cannot be read holds repair too.
func (s shelf) hold() string {
	reason, err := s.readHold()
	if err != nil {
		return err.Error()
	}
	return reason
}

func (s shelf) readHold() (reason string, err error) {
	data, err := os.ReadFile(s.holdPath())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var version int
	_, err = fmt.Sscanf(string(data), holdHeader, &version)
	if newer := durable.CheckVersion(s.holdPath(), "kminion", version, holdVersion); newer != nil {
		return "", newer
	}
	if _, reason, _ = strings.Cut(string(data), "\n"); err != nil || reason == "" {
		return "", fmt.Errorf("%s is damaged", s.holdPath())
	}
	return reason, nil
}

func (s shelf) setHold(reason string) error {
	switch _, err := s.readHold(); {
	case durable.IsNewer(err):
		return err
	case reason == "":
		return s.remove(s.holdPath())
	}
	return durable.WriteFile(s.holdPath(), append(fmt.Appendf(nil, holdHeader, holdVersion), reason...), 0o600)
}

// sequence is 0 if it is not known. Only a file of a newer kminion is an error.
func (s shelf) sequence() (uint64, error) {
	var version int
	var sequence uint64
	data, _ := os.ReadFile(s.sequencePath()) // without it, the node goes by revisions
	if _, err := fmt.Sscanf(string(data), sequenceHeader+"%d\n", &version, &sequence); err != nil {
		sequence = 0
	}
	return sequence, durable.CheckVersion(s.sequencePath(), "kminion", version, sequenceVersion)
}

func (s shelf) setSequence(sequence uint64, sync bool) error {
	data := fmt.Appendf(nil, sequenceHeader+"%020d\n", sequenceVersion, sequence)
	if sync {
		return durable.WriteFile(s.sequencePath(), data, 0o600)
	}
	file, err := os.OpenFile(s.sequencePath(), os.O_WRONLY|os.O_CREATE, 0o600) // the width is fixed, so it needs no truncating
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// open is load, and also refuses the other files if they are of a newer kminion.
func (s shelf) open() (*pb.KeptDesired, error) {
	if _, err := s.readHold(); durable.IsNewer(err) {
		return &pb.KeptDesired{}, err
	}
	if _, err := s.sequence(); err != nil {
		return &pb.KeptDesired{}, err
	}
	return s.load()
}
