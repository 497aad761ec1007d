package cluster

import (
	"sync"

	storepb "kmaster/proto/kmaster/store/v1"
)

const maxNewBlobs = 4096

// NewBlobs is what the state has come to refer to outside the log.
type NewBlobs struct {
	All       bool // anything may be new
	Revisions []string
	Packs     []string
}

type newBlobs struct {
	mu sync.Mutex
	NewBlobs
}

func (a *newBlobs) note(command *storepb.Command) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if revision := command.GetCreateRevision(); revision != nil {
		a.Revisions = append(a.Revisions, revision.Id)
	}
	last := ""
	for _, task := range command.GetEndTasks().GetTasks() {
		if pack := task.GetDetail().GetPack(); pack != "" && pack != last {
			a.Packs, last = append(a.Packs, pack), pack
		}
	}
	if a.All || len(a.Revisions)+len(a.Packs) > maxNewBlobs {
		a.NewBlobs = NewBlobs{All: true}
	}
}

func (a *newBlobs) noteAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.NewBlobs = NewBlobs{All: true}
}

// TakeNewBlobs returns what is new since the last call.
func (s *Store) TakeNewBlobs() NewBlobs {
	a := &s.machine.newBlobs
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.NewBlobs
	a.NewBlobs = NewBlobs{}
	return taken
}
