package converge

import (
	"errors"
	"io/fs"
	"os"

	"kmaster/internal/base/durable"
)

// ErrNoStates fails a job with NeedsStates before it can prune anything or become the desired state.
var ErrNoStates = errors.New("nothing was run, because the SLS files give this node no state: check their conditions, or pass --allow-no-states")

// pillarMark is an empty file, which says that the tree has given the node a pillar.
const pillarMark = "had-pillar"

// HadPillar reports what NotePillar last noted for the job's data folder and root.
func (job Job) HadPillar() bool {
	path, err := job.beside(pillarMark)
	if err == nil {
		_, err = os.Stat(path)
	}
	return err == nil
}

// NotePillar records whether the node now has a pillar. It writes only if that is news.
func (job Job) NotePillar(has bool) error {
	path, err := job.beside(pillarMark)
	switch {
	case err != nil || has == job.HadPillar():
		return err
	case has:
		return durable.WriteFile(path, nil, 0o600)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
