package minion

import (
	"slices"

	"kmaster/internal/api/pki"
	"kmaster/minion/store"
)

// knownMasters is the file of the masters that a minion has learned, so that it can start while those it was given are gone.
type knownMasters struct {
	CA      pki.Pin  `json:"ca"` // of the cluster that they belong to
	Masters []string `json:"masters"`

	hasConnected bool // the node has been through a first connection to this cluster
}

func (d Daemon) mastersFile() store.Record[knownMasters] {
	return store.RecordIn[knownMasters](store.Dir(d.DataDir), store.Masters)
}

// loadMasters passes over a damaged file, since any master can fill it again.
func (d Daemon) loadMasters(credentials *identity) (*knownMasters, error) {
	known, err := d.mastersFile().Read()
	if damaged := store.Damage(err); damaged != nil {
		d.Log.Warn("the list of masters is damaged, and will be learned again", "file", damaged.Path, "error", damaged.Cause)
	} else if err != nil {
		return nil, err
	}
	if known == nil || !credentials.hasHadCA(known.CA) {
		return &knownMasters{CA: credentials.CA}, nil
	}
	known.hasConnected = true
	return known, nil
}

// learn takes the list of a master that has caught up. A cluster that never had a second master teaches nothing:
// it is where the node was told it is, whatever it calls itself.
func (l *link) learn(addresses []string) {
	if len(addresses) > 1 || len(addresses) == 1 && len(l.conn.Learned()) > 0 {
		l.conn.SetLearned(addresses)
	}
	l.saveMasters()
}

func (l *link) saveMasters() {
	l.known.hasConnected = true
	next := *l.known
	next.Masters = l.conn.Learned()
	if slices.Equal(next.Masters, l.known.Masters) {
		return
	}
	if err := l.mastersFile().Write(&next); err != nil {
		l.Log.Warn("cannot keep the list of masters", "error", err)
		return
	}
	*l.known = next
}
