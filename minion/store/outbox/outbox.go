// Package outbox keeps each job's result on disk until a master has committed it.
package outbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
)

const (
	version = 1
	// spareSize is set aside, so that a node whose disk has filled can still record a job, such as one that clears it.
	spareSize = 64 << 10
)

// Outbox is a folder with one file for each job.
type Outbox struct{ Dir string }

// Begin records that a job is about to run. The record is the result that stands if the minion dies.
func (o Outbox) Begin(job string) error { return o.Put(job, Interrupted()) }

// Interrupted is the result of a job whose minion died.
func Interrupted() *pb.Result {
	return wire.Failure(report.NodeInterrupted,
		errors.New("the minion or its machine stopped in mid-job, so part of the job may have been done"))
}

// Put stores a job's result, durably.
func (o Outbox) Put(job string, result *pb.Result) error {
	data, err := proto.Marshal(&pb.KeptResult{Version: version, Result: result})
	if err != nil {
		return err
	}
	path := filepath.Join(o.Dir, job)
	if err = durable.WriteFile(path, data, 0o600); durable.IsFull(err) && os.Remove(o.spare()) == nil {
		err = durable.WriteFile(path, data, 0o600)
	}
	return err
}

func (o Outbox) spare() string { return o.Dir + ".spare" }

// setAside takes the spare space, or as much as there is. It is random, since some file systems compress.
func (o Outbox) setAside() {
	if info, err := os.Stat(o.spare()); err != nil || info.Size() < spareSize {
		filler := make([]byte, spareSize)
		rand.Read(filler)
		_ = os.WriteFile(o.spare(), filler, 0o600) // jobs can do without
	}
}

// Remove forgets a job. It need not be durable, because a master drops a result that it already has.
func (o Outbox) Remove(job string) error {
	defer o.setAside()
	if err := os.Remove(filepath.Join(o.Dir, job)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Load returns the results that an earlier process left, by job.
func (o Outbox) Load() (map[string]*pb.Result, error) {
	entries, err := os.ReadDir(o.Dir)
	if err != nil {
		return nil, err
	}
	defer o.setAside()
	results := map[string]*pb.Result{}
	for _, entry := range entries {
		path := filepath.Join(o.Dir, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") { // a write that was cut short
			err = os.Remove(path)
		} else if wire.CheckID("job", entry.Name()) == nil {
			results[entry.Name()], err = read(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func read(path string) (*pb.Result, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var kept pb.KeptResult
	readable := proto.Unmarshal(data, &kept) == nil
	switch {
	case readable && kept.Version > version:
		return nil, durable.CheckVersion(path, "kminion", int(kept.Version), version)
	case readable && kept.Result != nil:
		return kept.Result, nil
	}
	return wire.Failure(report.NodeInterrupted, errors.New("the job started, and the node's record of its result is damaged")), nil
}
