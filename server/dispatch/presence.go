package dispatch

import (
	"slices"
	"time"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const pruneInterval = time.Minute

// presence is one master's copy of what all masters have seen of the nodes.
type presence struct {
	self        string
	clock       clock
	grace       time.Duration // how long nodes need to find a master again
	returnBy    time.Time     // when every live node should have attached after the cluster's start
	returnLimit time.Time     // the latest to which a slow return can put that off
	nodes       map[string][]*nodeView

	duplicates      map[string][]string // by node: the addresses of the machines that share its identity
	foundDuplicates func(node string, addresses []string)

	questions    map[string][]question // by node, oldest first
	lastQuestion uint64

	leader     *exchangePeer            // while it follows, and the last exchange succeeded
	followers  map[string]*exchangePeer // while it leads
	unobserved map[string]bool          // while it leads: the nodes with news that may make an event
	complete   bool                     // as the leader last said
}

// nodeView is what one master knows of one node. Only that master changes it, unless it falls silent.
type nodeView struct {
	master, node string
	sessions     []*Session // at this master only; oldest first
	overlapped   time.Time  // when one of those was last open beside a stream that it had not been probed against
	streams      []*storepb.Stream
	liveness
	selfReport
}

// liveness is what is known of a node, in times of the clock.
type liveness struct {
	attached    bool
	absentSince time.Time // when it left, or was made an offer that it has not answered; zero if neither
	heard       time.Time // when it last showed that it is at work on a job
	reconnectBy time.Time // its master failed, and it has until then to find another
	beat        *pb.Heartbeat
}

func newPresence(self string, wall func() time.Time) presence {
	return presence{
		self: self, clock: clock{wall: wall, read: wall()}, nodes: map[string][]*nodeView{},
		duplicates: map[string][]string{}, foundDuplicates: func(string, []string) {}, questions: map[string][]question{},
		unobserved: map[string]bool{},
	}
}

// sessions lists a node's streams to this master.
func (p *presence) sessions(node string) []*Session {
	if s := p.find(p.self, node); s != nil {
		return s.sessions
	}
	return nil
}

func (p *presence) wakeSessions(node string) {
	for _, session := range p.sessions(node) {
		session.signal()
	}
}

func (p *presence) find(master, node string) *nodeView {
	for _, s := range p.nodes[node] {
		if s.master == master {
			return s
		}
	}
	return nil
}

func (p *presence) viewOf(master, node string) *nodeView {
	s := p.find(master, node)
	if s == nil {
		if len(p.nodes[node]) == 0 {
			p.extendReturnTime()
		}
		s = &nodeView{master: master, node: node}
		p.nodes[node] = append(p.nodes[node], s)
	}
	return s
}

// extendReturnTime allows another redial while the fleet is still coming back, since a busy master turns some nodes away.
func (p *presence) extendReturnTime() {
	now := p.clock.now()
	if next := now.Add(wire.MaxRedial); now.Before(p.returnBy) && next.Before(p.returnLimit) {
		p.returnBy = latest(p.returnBy, next)
	}
}

func (p *presence) each(visit func(*nodeView)) {
	for _, views := range p.nodes {
		for _, s := range views {
			visit(s)
		}
	}
}

// changed queues a view for the other masters. A node that has found a master needs no more time to reconnect.
func (p *presence) changed(s *nodeView) {
	if all := p.nodes[s.node]; slices.ContainsFunc(all, func(other *nodeView) bool { return other.attached }) {
		for _, other := range all {
			if !other.attached {
				other.endReconnectWait(p.clock.now())
			}
		}
	}
	p.compareStreams(s.node)
	if p.followers != nil {
		p.unobserved[s.node] = true
	}
	if p.leader != nil && s.master == p.self {
		p.leader.unsent[s] = true
	}
	for id, follower := range p.followers {
		if id != s.master {
			follower.unsent[s] = true
		}
	}
}

func (s *liveness) endReconnectWait(now time.Time) {
	if s.reconnectBy.After(now) {
		s.reconnectBy = now
	}
}

// expect notes that the node is awaited, unless it is already.
func (s *liveness) expect(now time.Time) {
	if s.absentSince.IsZero() {
		s.absentSince = now
	}
}

// allowReconnect gives the nodes of some masters, which have failed, time to find another.
func (p *presence) allowReconnect(failed func(master string) bool) {
	now := p.clock.now()
	p.each(func(s *nodeView) {
		if s.attached && failed(s.master) {
			s.attached, s.reconnectBy = len(s.sessions) > 0, now.Add(p.grace)
			if !s.attached {
				s.expect(now)
			}
			p.changed(s)
		}
	})
}

// livenessOf joins a node's views in its favour, since one may be of a connection that died unnoticed.
// It reports false for a node that no master has seen.
func (p *presence) livenessOf(node string) (joined liveness, seen bool) {
	present := false
	for _, s := range p.nodes[node] {
		if s.beat != nil && (joined.beat == nil || s.heard.After(joined.heard)) {
			joined.beat = s.beat
		}
		present = present || s.absentSince.IsZero()
		joined.attached = joined.attached || s.attached
		joined.absentSince = latest(joined.absentSince, s.absentSince)
		joined.heard, joined.reconnectBy = latest(joined.heard, s.heard), latest(joined.reconnectBy, s.reconnectBy)
	}
	if present {
		joined.absentSince = time.Time{}
	}
	return joined, len(p.nodes[node]) > 0
}

func (p *presence) online(node string) bool {
	s, _ := p.livenessOf(node)
	return s.attached || s.reconnectBy.After(p.clock.now())
}

// Online reports whether a node holds a stream to any master, or has just lost one through that master's failure.
// What other masters have seen is a moment old, unless Refresh was called.
func (d *Dispatcher) Online(node string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.online(node)
}

// Attached is Online without the nodes that are looking for another master.
func (d *Dispatcher) Attached(node string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, _ := d.livenessOf(node)
	return s.attached
}

// Progress returns how far some of a job's running nodes have come.
func (d *Dispatcher) Progress(job string, limit int) map[string]*pb.Progress {
	running := d.Store.Running(job, limit)
	progress := make(map[string]*pb.Progress, len(running))
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, node := range running {
		progress[node] = &pb.Progress{}
		if s, _ := d.livenessOf(node); s.beat.GetJob() == job {
			progress[node] = s.beat.Progress
		}
	}
	return progress
}

// prune forgets the nodes that were removed.
func (d *Dispatcher) prune() {
	var away []string
	d.mu.Lock()
	for node := range d.nodes {
		if !d.online(node) {
			away = append(away, node)
		}
	}
	d.mu.Unlock()
	away = slices.DeleteFunc(away, func(node string) bool { return d.Store.Node(node) != nil })
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, node := range away {
		if !d.online(node) {
			delete(d.nodes, node)
		}
	}
}
