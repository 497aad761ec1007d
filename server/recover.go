package server

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"kmaster/internal/base/datadir"
	"kmaster/server/cluster"
)

// Salvage takes a stopped master whose log is damaged back to its last whole snapshot.
func Salvage(dataDir string, log *slog.Logger) (cluster.Salvaged, error) {
	return whileStopped(dataDir, log, cluster.Salvage)
}

// Recover makes a stopped master the only member of its cluster, and returns the others.
func Recover(dataDir string, log *slog.Logger) ([]cluster.Master, error) {
	return whileStopped(dataDir, log, cluster.Recover)
}

// whileStopped works on the Raft folder of a master, and keeps that from starting.
func whileStopped[T any](dataDir string, log *slog.Logger, work func(string, *slog.Logger) (T, error)) (none T, err error) {
	dir := filepath.Join(dataDir, "raft")
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dataDir != "" {
		return none, fmt.Errorf("%s is not a master's data folder: pass the --data-dir that `kmaster serve` had", dataDir)
	}
	lock, err := datadir.Open(dataDir, "kmaster", dataVersion)
	if err != nil {
		return none, err
	}
	defer lock.Close()
	return work(dir, log)
}
