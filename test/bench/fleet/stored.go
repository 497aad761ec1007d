package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// stored is what the master has added to its disk.
type stored struct {
	entries      int
	log, results int64 // bytes; log is -1 if a snapshot has already replaced some of the entries
}

func (c *cluster) growth(work func() error) (s stored, err error) {
	first, indexErr := c.raftIndex()
	before, err := bytesUnder(c.path("master", "results"))
	if err := errors.Join(indexErr, err, work()); err != nil {
		return s, err
	}
	last, indexErr := c.raftIndex()
	after, err := bytesUnder(c.path("master", "results"))
	log, logErr := c.logBytes(first+1, last)
	return stored{last - first, log, after - before}, errors.Join(indexErr, err, logErr)
}

// logBytes reads a copy of the log, since the idle master holds its lock.
func (c *cluster) logBytes(first, last int) (total int64, err error) {
	content, err := os.ReadFile(c.path("master", "raft", "raft.db"))
	if err == nil {
		err = os.WriteFile(c.path("raft.db"), content, 0o600)
	}
	if err != nil {
		return 0, err
	}
	log, err := raftboltdb.NewBoltStore(c.path("raft.db"))
	if err != nil {
		return 0, err
	}
	defer log.Close()
	for index := first; index <= last; index++ {
		var entry raft.Log
		if err := log.GetLog(uint64(index), &entry); errors.Is(err, raft.ErrLogNotFound) {
			return -1, nil
		} else if err != nil {
			return 0, err
		}
		total += int64(len(entry.Data))
	}
	return total, nil
}

func (s stored) describe(jobs, minions int) string {
	tasks := int64(jobs * minions)
	log := fmt.Sprintf("%d bytes of log", s.log/tasks)
	if s.log < 0 {
		log = "a compacted log"
	}
	return fmt.Sprintf("%d Raft entries; for each minion, %s and %d bytes of results", s.entries/jobs, log, s.results/tasks)
}
