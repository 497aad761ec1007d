package dispatch

import (
	"errors"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	storepb "kmaster/proto/kmaster/store/v1"
)

// A follower that is silent for longer is taken to have lost its nodes.
const silenceLimit = 1500 * time.Millisecond

var (
	errNotLeading = errors.New("this master does not lead")
	errNoSeries   = errors.New("the leader does not know this series of exchanges")
)

// exchangePeer is the other end of a series of exchanges.
type exchangePeer struct {
	series uint64 // 0 for a follower that has not called since the election
	heard  time.Time
	unsent map[*nodeView]bool
}

func (p *presence) newExchangePeer(series uint64) *exchangePeer {
	return &exchangePeer{series: series, heard: p.clock.now(), unsent: map[*nodeView]bool{}}
}

// beginLeading keeps what the last leader passed on, and gives each master a moment to confirm its part.
func (p *presence) beginLeading(masters []string) {
	p.leader, p.followers = nil, map[string]*exchangePeer{}
	await := func(master string) {
		if master != p.self && p.followers[master] == nil {
			p.followers[master] = p.newExchangePeer(0)
		}
	}
	for _, master := range masters {
		await(master)
	}
	p.each(func(s *nodeView) { await(s.master) })
}

// checkFollowers gives up on silent followers, and reports whether all the rest have called.
func (p *presence) checkFollowers() bool {
	complete := true
	for id, follower := range p.followers {
		if p.clock.now().Sub(follower.heard) > silenceLimit {
			delete(p.followers, id)
			p.allowReconnect(func(master string) bool { return master == id })
		} else if follower.series == 0 {
			complete = false
		}
	}
	return complete
}

// ask opens a follower's side of an exchange. If that fails, leader must be set to nil.
func (p *presence) ask() *storepb.ExchangeRequest {
	first := p.leader == nil
	if first {
		p.leader = p.newExchangePeer(rand.Uint64() | 1)
		p.each(func(s *nodeView) {
			if s.master == p.self {
				p.leader.unsent[s] = true
			}
		})
	}
	return &storepb.ExchangeRequest{Series: p.leader.series, First: first, Presences: p.takeUnsent(p.leader)}
}

// answer is the leader's side.
func (p *presence) answer(id string, request *storepb.ExchangeRequest) (*storepb.ExchangeResponse, error) {
	if p.followers == nil {
		return nil, errNotLeading
	}
	if request.First {
		p.followers[id] = p.newExchangePeer(request.Series)
		p.allowReconnect(func(master string) bool { return master == id }) // it may have restarted, and lost them
		p.each(func(s *nodeView) { p.followers[id].unsent[s] = true })
	}
	follower := p.followers[id]
	if follower == nil || follower.series != request.Series {
		return nil, errNoSeries
	}
	follower.heard = p.clock.now()
	for _, update := range request.Presences {
		p.record(id, update)
	}
	return &storepb.ExchangeResponse{Complete: p.checkFollowers(), Presences: p.takeUnsent(follower), SinceReturn: age(follower.heard, p.returnBy)}, nil
}

// accept closes a follower's side. Of its own views it takes only those from before a restart.
func (p *presence) accept(request *storepb.ExchangeRequest, response *storepb.ExchangeResponse) {
	if request.First {
		p.allowReconnect(func(master string) bool { return master != p.self })
	}
	for _, update := range response.Presences {
		if update.Master != p.self || p.find(p.self, update.Node) == nil {
			p.record(update.Master, update)
		}
	}
	p.complete, p.returnBy = response.Complete, ago(p.clock.now(), response.SinceReturn)
}

func (p *presence) takeUnsent(to *exchangePeer) []*storepb.NodePresence {
	now, updates := p.clock.now(), make([]*storepb.NodePresence, 0, len(to.unsent))
	for s := range to.unsent {
		updates = append(updates, &storepb.NodePresence{
			Master: s.master, Node: s.node, Attached: s.attached, Beat: s.beat, Streams: s.streams,
			Absent: age(now, s.absentSince), Heard: age(now, s.heard), Grace: age(now, s.reconnectBy),
			Process: s.process, Started: age(now, s.started), Drift: s.drift, Reported: age(now, s.reported),
		})
	}
	to.unsent = map[*nodeView]bool{}
	return updates
}

func (p *presence) record(master string, update *storepb.NodePresence) {
	s, now := p.viewOf(master, update.Node), p.clock.now()
	s.streams = update.Streams
	s.selfReport = selfReport{process: update.Process, started: ago(now, update.Started), drift: update.Drift, reported: ago(now, update.Reported)}
	s.liveness = liveness{
		attached: update.Attached, beat: update.Beat,
		absentSince: ago(now, update.Absent), heard: ago(now, update.Heard), reconnectBy: ago(now, update.Grace),
	}
	p.changed(s)
}

func age(now, t time.Time) *durationpb.Duration {
	if t.IsZero() {
		return nil
	}
	return durationpb.New(now.Sub(t))
}

func ago(now time.Time, age *durationpb.Duration) time.Time {
	if age == nil {
		return time.Time{}
	}
	return now.Add(-age.AsDuration())
}
