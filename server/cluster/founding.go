package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/durable"
	storepb "kmaster/proto/kmaster/store/v1"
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

// found makes, in an empty folder, a cluster of one new master that starts from state.
func found(dir string, state *fsm.State) error {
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

// Applicant is a stopped master's folder, on its way into a cluster.
type Applicant struct {
	ID string
	// Proof lets the master repeat its request. It is empty if the folder belongs to a cluster already.
	Proof string
	path  string
}

// Apply prepares dir to join a cluster, unless it is part of one.
func Apply(dir string) (*Applicant, error) {
	path := filepath.Join(dir, logFile)
	if fresh, err := isUnused(dir); err != nil {
		return nil, err
	} else if fresh {
		err := createLog(path, func(_ string, bolt *raftboltdb.BoltStore) error {
			return writeMembership(bolt, &storepb.Membership{Proof: rand.Text()})
		})
		if err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	stored, err := readStoredLog(path, math.MaxUint64) // Open decodes the commands
	if err != nil {
		return nil, withRemedy(dir, err)
	}
	return &Applicant{ID: stored.id, Proof: stored.membership.Proof, path: path}, nil
}

// Admit records that the cluster has let the master in. Open then works.
func (a *Applicant) Admit(authority *storepb.Authority, roster *storepb.Roster) error {
	bolt, err := openBolt(a.path)
	if err != nil {
		return err
	}
	return errors.Join(writeMembership(bolt, &storepb.Membership{Authority: authority, Roster: roster}), bolt.Close())
}

// Recover makes the stopped master in dir the only member of its cluster, with all that its log holds.
// It returns the masters that it has removed.
func Recover(dir string, log *slog.Logger) ([]Master, error) {
	if err := RequireLog(dir); err != nil {
		return nil, err
	}
	snapshots, err := openSnapshots(dir, log)
	if err != nil {
		return nil, err
	}
	bolt, err := openStored(dir, log)
	if err != nil {
		return nil, err
	}
	defer bolt.Close()
	id, membership, err := readMembership(bolt)
	if err != nil {
		return nil, err
	}
	machine := &survivor{id: id, known: membership.Roster, raftFSM: &raftFSM{state: fsm.New(), snapshots: snapshots, changed: &signal{}, halt: func(error) {}}}
	config, transport, voters := soleVoter(id)
	if err := raft.RecoverCluster(config, machine, bolt, bolt, snapshots, transport, voters); err != nil {
		return nil, err
	}
	return machine.dropped, writeMembership(bolt, &storepb.Membership{Authority: machine.state.Authority(), Roster: machine.state.Roster()})
}

// survivor is a state machine whose snapshot has every other master removed.
type survivor struct {
	*raftFSM
	id      string
	known   *storepb.Roster
	dropped []Master
}

func (s *survivor) Snapshot() (raft.FSMSnapshot, error) {
	roster := newer(s.state.Roster(), s.known)
	self := fsm.FindMember(roster, s.id)
	if s.err() == nil && s.state.Authority() != nil && roster == nil {
		return nil, errors.New("this folder was restored, and is a cluster of its own already: start it with `kmaster serve`")
	}
	if s.err() == nil && (s.state.Authority() == nil || fsm.FindMember(s.state.Roster(), s.id).GetStatus() <= fsm.Joining) {
		return nil, errors.New("this master never caught up with its cluster: recover another")
	}
	if self.GetStatus() == fsm.Removed {
		return nil, ErrRemoved
	}
	for _, member := range fsm.CurrentMembers(roster) {
		if member.Id != s.id {
			s.dropped = append(s.dropped, Master{ID: member.Id, Address: member.Address})
			roster = fsm.WithMember(roster, &storepb.Member{Id: member.Id, Address: member.Address, Status: fsm.Removed})
		}
	}
	s.state.SetRoster(fsm.WithMember(roster, &storepb.Member{Id: s.id, Address: self.GetAddress(), Status: fsm.CaughtUp}))
	return s.raftFSM.Snapshot()
}

// Restore makes, in an empty folder, the Raft of one new master that starts from what ReadImage returned.
func Restore(dir string, state *fsm.State) error { return found(dir, state) }
