package local

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/pillar"
	"kmaster/minion/converge"
	"kmaster/minion/drift"
	"kmaster/minion/store"
)

// This file remembers whether the node has a pillar, so that a tree which has lost it can be refused.

// hasOwnPillar reports whether a job has more of a pillar than --set gives it.
func (a Apply) hasOwnPillar(ctx context.Context, job converge.Job) (bool, error) {
	if keys := job.Pillar.Len(); keys == 0 || keys > len(a.Set) {
		return keys > 0, nil
	}
	own, err := pillar.Keys{Locked: true}.Compile(ctx, a.Tree, job.Grains, nil, job.Cache)
	return own.Len() > 0, err
}

// hadPillar reports whether an earlier apply, by this command or by the daemon, has given the node a pillar.
func hadPillar(job converge.Job) bool {
	_, marked, _ := pillarMark(job) // the run reports the error
	return marked || drift.HasDesiredPillar(job.DataDir, job.Root)
}

// pillarMark finds the empty file which says that the node has a pillar.
func pillarMark(job converge.Job) (path string, exists bool, err error) {
	dir, err := store.Dir(job.DataDir).ForRoot(job.Root)
	if err != nil {
		return "", false, err
	}
	path = dir.Path(store.HadPillar)
	_, statErr := os.Stat(path)
	return path, statErr == nil, nil
}

// notePillar records whether a run has left the node with a pillar. It writes only if that is news.
func notePillar(job converge.Job, node report.Node, has bool) error {
	succeeded := node.Status == report.NodeOK || node.Status == report.NodeChanged
	tookEffect := succeeded && (has || job.WholeTop) || has && node.MayHaveChanged()
	if job.Mode.IsDry() || !tookEffect {
		return nil
	}
	path, marked, err := pillarMark(job)
	switch {
	case err != nil || has == marked:
		return err
	case has:
		return durable.WriteFile(path, nil, 0o600)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
