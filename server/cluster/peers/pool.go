// Package peers keeps a master connected to the other members of its cluster, and knows which of them answer.
package peers

import (
	"context"
	"crypto/tls"
	"log/slog"
	"sync"

	"google.golang.org/grpc"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
)

// Pool is safe for concurrent use.
type Pool struct {
	store   *cluster.Store
	address string // of this master
	tls     *tls.Config
	log     *slog.Logger
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	links map[string]*link
}

// Start connects to the members of the store's roster, as it changes, until Close.
func Start(s *cluster.Store, address string, config *tls.Config, log *slog.Logger) *Pool {
	ctx, stop := context.WithCancel(context.Background())
	p := &Pool{store: s, address: address, tls: config, log: log, stop: stop, links: map[string]*link{}}
	p.running.Go(func() { s.WatchRoster(ctx, func(roster *storepb.Roster) { p.follow(ctx, roster) }) })
	s.Connect(p)
	return p
}

// Close ends all connections and their calls.
func (p *Pool) Close() error {
	p.stop()
	p.running.Wait()
	return nil
}

func (p *Pool) follow(ctx context.Context, roster *storepb.Roster) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, member := range roster.GetMembers() {
		switch l := p.links[member.Id]; {
		case member.Id == p.store.ID:
		case member.Status == storepb.MemberStatus_MEMBER_STATUS_REMOVED:
			if l != nil {
				l.stop()
				delete(p.links, member.Id)
			}
		case l == nil:
			p.link(ctx, member.Id, member.Address, member.Address)
		case l.listed != member.Address:
			p.move(l, member.Address)
			p.links[member.Id].listed = member.Address
		}
	}
}

func (p *Pool) link(ctx context.Context, id, address, listed string) {
	l := &link{pool: p, parent: ctx, id: id, address: address, listed: listed}
	ctx, l.stop = context.WithCancel(ctx)
	p.links[id] = l
	p.running.Go(func() { l.keep(ctx) })
}

func (p *Pool) move(l *link, address string) {
	if l.address != address && l.parent.Err() == nil {
		l.stop()
		p.link(l.parent, l.id, address, l.listed)
	}
}

// Heard notes where a member says that it listens. One that has moved may be needed for the quorum that records it.
func (p *Pool) Heard(id, address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[id]; l != nil {
		p.move(l, address)
	}
}

// Conn returns the connection to a master, if it answers. Calls on it fail once the master has been silent for a few seconds.
func (p *Pool) Conn(id string) (grpc.ClientConnInterface, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[id]; l != nil {
		if conn := l.conn.Load(); conn != nil {
			return conn, true
		}
	}
	return nil, false
}

// Leader returns the connection to the leader, if that is another master and it answers.
func (p *Pool) Leader() (grpc.ClientConnInterface, bool) { return p.Conn(p.store.Leader()) }

// Version returns the newest cluster version that a master has, or 0 if it does not answer.
func (p *Pool) Version(id string) uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[id]; l != nil && l.conn.Load() != nil {
		return l.version.Load()
	}
	return 0
}
