package retention

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/base/durable"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
)

// reminderRounds is how many rounds pass between two warnings of nodes that a restore has left without automatic jobs.
const reminderRounds = 60

// Pruner deletes one master's unused files, and on the leader has the history pruned.
type Pruner struct {
	Settings
	Store        *cluster.Store
	Blobs, Packs *blob.Store
	Open         revision.Opener // fetches a manifest that only other masters have
	DataDir      string
	Log          *slog.Logger

	read  map[string]bool // the revisions whose blobs are in inUse
	inUse map[string]bool
}

// Run works until ctx ends.
func (p *Pruner) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { p.Store.WhileLeading(ctx, p.lead) })
	p.repeat(ctx, func(int) error {
		p.removeTemporaries(time.Now().Add(-time.Hour))
		return p.sweep(ctx)
	})
}

// repeat pauses between rounds, where a ticker would let two come together and shorten an unused file's grace.
func (p *Pruner) repeat(ctx context.Context, work func(round int) error) {
	for round := 0; wait.Sleep(ctx, p.interval()) == nil; round++ {
		if err := work(round); err != nil && ctx.Err() == nil {
			p.Log.Warn("cannot prune", "error", err)
		}
	}
}

func (p *Pruner) lead(ctx context.Context) {
	p.repeat(ctx, func(round int) error {
		if nodes := p.Store.NodesAwaitingApplyAfterRestore(); nodes > 0 && round%reminderRounds == 0 {
			p.Log.Warn("since the restore, these nodes get no renewal or fleet change: run `kmaster apply` with the current tree", "nodes", nodes)
		}
		if keep := p.command(); p.Store.HasPrunable(keep, time.Now()) {
			return p.Store.Commit(&storepb.Command{Change: &storepb.Command_Prune{Prune: keep}})
		}
		return nil
	})
}

// sweep first catches up, since a state that lags does not know what has come into use.
func (p *Pruner) sweep(ctx context.Context) error {
	if err := p.Store.Sync(ctx); err != nil {
		return err
	}
	packs, packsErr := p.Packs.Sweep(p.Store.Packs())
	blobs, err := 0, p.findBlobs(p.Store.Revisions())
	if err == nil {
		blobs, err = p.Blobs.Sweep(p.inUse)
	}
	if packs+blobs > 0 {
		p.Log.Info("deleted unused files", "blobs", blobs, "result_packs", packs)
	}
	return errors.Join(packsErr, err)
}

// findBlobs reads the manifests of new revisions only, unless one has been pruned.
func (p *Pruner) findBlobs(revisions []*pb.Revision) error {
	known := 0
	for _, r := range revisions {
		if p.read[r.Id] {
			known++
		}
	}
	if p.read == nil || known < len(p.read) {
		p.read, p.inUse = map[string]bool{}, map[string]bool{}
	}
	for _, r := range revisions {
		if p.read[r.Id] {
			continue
		}
		hashes, err := revision.Hashes(r.Snapshot, p.Open)
		if err != nil {
			return fmt.Errorf("no blob is deleted while the files of the revision %.12s are unknown: %w", r.Id, err)
		}
		for _, hash := range hashes {
			p.inUse[hash] = true
		}
		p.read[r.Id] = true
	}
	return nil
}

// removeTemporaries deletes the files and Raft snapshots that a crash left half written before a time.
func (p *Pruner) removeTemporaries(before time.Time) {
	for _, pattern := range []string{durable.TemporaryPrefix + "*", "raft/snapshots/*.tmp"} {
		names, _ := fs.Glob(os.DirFS(p.DataDir), pattern) // it fails only for a bad pattern
		for _, name := range names {
			path := filepath.Join(p.DataDir, name)
			if info, err := os.Lstat(path); err == nil && info.ModTime().Before(before) {
				if err := os.RemoveAll(path); err != nil {
					p.Log.Warn("cannot delete a temporary file", "error", err)
				}
			}
		}
	}
}
