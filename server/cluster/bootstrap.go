package cluster

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/durable"
	"kmaster/server/fsm"
)

// createLog builds a log with a new ID aside, since a crash halfway would leave one that can never elect a leader.
func createLog(path string, fill func(id string, bolt *raftboltdb.BoltStore) error) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	bolt, err := openBolt(draft)
	if err != nil {
		return err
	}
	id := pki.NewID()
	if err := errors.Join(bolt.Set([]byte(idKey), []byte(id)), fill(id, bolt), bolt.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

// soleVoter returns what Raft needs to write down a cluster of one, offline.
func soleVoter(id string) (*raft.Config, raft.Transport, raft.Configuration) {
	address, transport := raft.NewInmemTransport(raft.ServerAddress(id))
	return raftConfig(id, slog.New(slog.DiscardHandler)), transport, raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id), Address: address}}}
}

func bootstrap(path string, snapshots raft.SnapshotStore) error {
	return createLog(path, func(id string, bolt *raftboltdb.BoltStore) error {
		config, transport, voters := soleVoter(id)
		return raft.BootstrapCluster(config, guardDisk(filepath.Dir(path), bolt, slog.New(slog.DiscardHandler)), bolt, snapshots, transport, voters)
	})
}

// Restore makes, in an empty folder, a cluster of one new master that starts from state.
func Restore(dir string, state *fsm.State) error {
	snapshots, err := openSnapshots(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	state.SetRoster(nil)
	return createLog(filepath.Join(dir, logFile), func(id string, bolt *raftboltdb.BoltStore) error {
		config, transport, voters := soleVoter(id)
		if err := raft.BootstrapCluster(config, bolt, bolt, snapshots, transport, voters); err != nil {
			return err
		}
		// The snapshot must stand in for the first entry, or a master that joins would be sent the log alone.
		sink, err := snapshots.Create(raft.SnapshotVersionMax, 1, 1, voters, 1, transport)
		if err != nil {
			return err
		}
		return errors.Join(raftSnapshot{state.Snapshot()}.Persist(sink), bolt.DeleteRange(1, 1))
	})
}
