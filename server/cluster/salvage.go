package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"kmaster/internal/base/durable"
	"kmaster/server/fsm"
)

// Salvaged is what Salvage has done.
type Salvaged struct {
	Taken     time.Time `json:"taken"`     // when the snapshot was
	Cancelled []string  `json:"cancelled"` // the jobs that were open then
	Damaged   string    `json:"damaged"`   // where the damaged folder is now
}

// Salvage moves a damaged folder aside, and restores its newest whole snapshot in its place as if that were a backup.
func Salvage(dir string, log *slog.Logger) (Salvaged, error) {
	err := RequireLog(dir)
	if err == nil {
		err = checkStored(dir, log)
	}
	if err == nil {
		return Salvaged{}, fmt.Errorf("%s is not damaged, and its log may be newer than any snapshot: leave out --from-snapshot", dir)
	} else if _, isDamage := errors.AsType[*DamageError](err); !isDamage {
		return Salvaged{}, err
	}
	snapshots, err := listSnapshots(dir)
	if err != nil {
		return Salvaged{}, err
	}
	whole := newestWhole(snapshots)
	if whole == nil {
		return Salvaged{}, fmt.Errorf("%s has no whole snapshot: restore a backup with `kmaster restore`", dir)
	}
	file, err := os.Open(filepath.Join(whole.path, snapshotState))
	if err != nil {
		return Salvaged{}, err
	}
	defer file.Close()
	state, cancelled, err := fsm.ReadImage(file, whole.taken)
	if err != nil {
		return Salvaged{}, err
	}
	done := Salvaged{Taken: whole.taken.UTC(), Cancelled: append([]string{}, cancelled...), Damaged: fmt.Sprintf("%s.damaged-%d", dir, time.Now().Unix())}
	return done, durable.Explain(dir, replaceFolder(dir, done.Damaged, state))
}

func replaceFolder(dir, aside string, state *fsm.State) error {
	draft := dir + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return err
	}
	if err := Restore(draft, state); err != nil {
		return err
	}
	if err := os.Rename(dir, aside); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(dir))
}
