package drift

import (
	"context"
	"io"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
)

// This file is for kminion apply, which shares the data folder with the daemon but runs in a process of its own.

const heldLocally = "kminion apply may have changed the node"

// LocalApply is an apply that no master has given, between BeforeLocalApply and After.
type LocalApply struct {
	store      desiredStore
	lock       io.Closer
	holds      bool
	holdBefore string
}

// BeforeLocalApply waits for any job or repair of the daemon, and holds repair if the daemon keeps a desired state.
// Unless it fails, After must follow. After an error, nothing may be run: see NotRun.
func BeforeLocalApply(ctx context.Context, dataDir, root string) (*LocalApply, error) {
	return beforeLocal(ctx, dataDir, root, heldLocally)
}

// BeforeLocalCall is BeforeLocalApply for a kminion call that applies states.
func BeforeLocalCall(ctx context.Context, dataDir, root string) (*LocalApply, error) {
	return beforeLocal(ctx, dataDir, root, "kminion call"+heldByCall)
}

func beforeLocal(ctx context.Context, dataDir, root, reason string) (*LocalApply, error) {
	root, err := absolute(root)
	if err != nil {
		return nil, err
	}
	l := &LocalApply{store: desiredStore{dataDir, root}}
	if l.lock, err = l.store.lock(ctx); err != nil {
		return nil, err
	}
	if err := l.hold(reason); err != nil {
		l.lock.Close()
		return nil, err
	}
	return l, nil
}

func (l *LocalApply) hold(reason string) error {
	switch kept, err := l.store.open(); {
	case durable.IsNewer(err):
		return err
	case kept.State == nil:
		return nil
	}
	l.holds, l.holdBefore = true, l.store.hold()
	return l.store.setHold(reason)
}

// After lifts the hold again if the run has changed nothing.
func (l *LocalApply) After(node report.Node) error {
	defer l.lock.Close()
	if !l.holds || node.MayHaveChanged() {
		return nil
	}
	return l.store.setHold(l.holdBefore)
}

// HasDesiredPillar reports whether the daemon keeps a desired state with a pillar, for a data folder and a root.
func HasDesiredPillar(dataDir, root string) bool {
	root, err := absolute(root)
	if err != nil {
		return false
	}
	kept, err := desiredStore{dataDir, root}.load()
	if err != nil || kept.State == nil {
		return false
	}
	pillar, err := wire.DecodeDict(kept.State.Pillar)
	return err == nil && pillar.Len() > 0
}
