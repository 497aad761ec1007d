package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	storepb "kmaster/proto/kmaster/store/v1"
)

// Joiner is a stopped master's folder, on its way into a cluster.
type Joiner struct {
	ID string
	// Proof lets the master repeat its request. It is empty if the folder belongs to a cluster already.
	Proof string
	path  string
}

// PrepareJoin prepares dir to join a cluster, unless it is part of one.
func PrepareJoin(dir string) (*Joiner, error) {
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
	return &Joiner{ID: stored.id, Proof: stored.membership.Proof, path: path}, nil
}

// Admit records that the cluster has let the master in. Open then works.
func (a *Joiner) Admit(authority *storepb.Authority, roster *storepb.Roster) error {
	bolt, err := openBolt(a.path)
	if err != nil {
		return err
	}
	return errors.Join(writeMembership(bolt, &storepb.Membership{Authority: authority, Roster: roster}), bolt.Close())
}
