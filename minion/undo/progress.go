package undo

import (
	"cmp"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/store"
)

// progress is how far an undo has come. The file exists from before its first change.
type progress struct {
	ChangedByOthers []quotedPath `json:"foreign"` // the paths that others had changed when it began
	Copies          []keptCopy   `json:"copies,omitempty"`
	Outcome         *report.Node `json:"outcome,omitempty"`
}

// Unfinished reports whether an undo of the record in dir was cut short. One that a newer kminion began may have been.
func Unfinished(dir string) bool {
	p, err := readProgress(dir)
	return durable.IsNewer(err) || p != nil && p.Outcome == nil
}

func progressFile(dir string) store.Record[progress] {
	return store.Record[progress]{Entry: store.UndoProgress, Path: store.UndoProgress.In(dir)}
}

// readProgress returns nil if no undo has begun.
func readProgress(dir string) (*progress, error) {
	p, err := progressFile(dir).Read()
	if p == nil && err == nil || host.IsMissing(err) {
		return nil, nil
	}
	if err := checkVersion(dir); err != nil {
		return nil, err
	}
	if damaged := store.Damage(err); damaged != nil {
		return nil, fmt.Errorf("%w (%w); remove it, and apply the revision that the node should have", damaged, cmp.Or(damaged.Cause, store.ErrNoVersion))
	}
	return p, err
}

func (p *progress) write(dir string) error { return progressFile(dir).Write(p) }
