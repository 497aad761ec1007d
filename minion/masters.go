package minion

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/durable"
)

const mastersVersion = 1

// knownMasters is the file of the masters that a minion has learned, so that it can start while those it was given are gone.
type knownMasters struct {
	Version int      `json:"version"`
	CA      pki.Pin  `json:"ca"` // of the cluster that they belong to
	Masters []string `json:"masters"`

	kept bool // the node has been through a first connection to this cluster
}

func (d Daemon) mastersPath() string { return filepath.Join(d.DataDir, "masters.json") }

// loadMasters passes over a damaged file, since any master can fill it again.
func (d Daemon) loadMasters(who *identity) (*knownMasters, error) {
	none := &knownMasters{Version: mastersVersion, CA: who.CA}
	data, err := os.ReadFile(d.mastersPath())
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	} else if err != nil {
		return nil, err
	}
	known := &knownMasters{kept: true}
	switch err := json.Unmarshal(data, known); {
	case known.Version > mastersVersion:
		return nil, durable.CheckVersion(d.mastersPath(), "kminion", known.Version, mastersVersion)
	case err != nil:
		d.Log.Warn("the list of masters is damaged, and will be learned again", "file", d.mastersPath(), "error", err)
		return none, nil
	case known.CA != who.CA:
		return none, nil
	}
	return known, nil
}

// learn takes the list of a master that has caught up. A cluster that never had a second master teaches nothing:
// it is where the node was told it is, whatever it calls itself.
func (l *link) learn(addresses []string) {
	if len(addresses) > 1 || len(addresses) == 1 && len(l.conn.Learned()) > 0 {
		l.conn.SetLearned(addresses)
	}
	l.keepMasters()
}

func (l *link) keepMasters() {
	l.known.kept = true
	next := *l.known
	if next.Masters = l.conn.Learned(); slices.Equal(next.Masters, l.known.Masters) {
		return
	}
	data, err := json.Marshal(next)
	if err == nil {
		err = durable.WriteFile(l.mastersPath(), data, 0o600)
	}
	if err != nil {
		l.Log.Warn("cannot keep the list of masters", "error", err)
		return
	}
	*l.known = next
}
