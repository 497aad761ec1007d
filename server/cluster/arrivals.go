package cluster

import (
	"sync"

	storepb "kmaster/proto/kmaster/store/v1"
)

const maxArrivals = 4096

// Arrivals is what the state has come to refer to outside the log.
type Arrivals struct {
	All       bool // anything may be new
	Revisions []string
	Packs     []string
}

type arrivals struct {
	mu sync.Mutex
	Arrivals
}

func (a *arrivals) note(command *storepb.Command) {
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
	if a.All || len(a.Revisions)+len(a.Packs) > maxArrivals {
		a.Arrivals = Arrivals{All: true}
	}
}

func (a *arrivals) noteAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.Arrivals = Arrivals{All: true}
}

// TakeArrivals returns what has arrived since the last call.
func (s *Store) TakeArrivals() Arrivals {
	a := &s.machine.arrivals
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.Arrivals
	a.Arrivals = Arrivals{}
	return taken
}
