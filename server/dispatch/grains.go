package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	storepb "kmaster/proto/kmaster/store/v1"
)

// grainsProtocol is the first in which a minion can be asked for its grains.
const grainsProtocol = 2

// StaleGrains says why a node's stored grains may not be those that it has now. The zero value is a node that is offline.
type StaleGrains struct {
	TooOld bool   // its minion or its master cannot be asked
	Fault  string // it is connected, and this kept it from answering
}

type grainsReply = storepb.AskGrainsResponse

// question waits at a master for a node's grains, whether the node is attached there or may yet come.
type question struct {
	number  uint64
	replies chan<- *grainsReply // has room
}

// RefreshGrains asks some nodes for their grains, through whichever masters they use. Once it returns, this master's
// store has the grains of all but those that it returns.
func (d *Dispatcher) RefreshGrains(ctx context.Context, nodes []string) (map[string]StaleGrains, error) {
	if err := d.Refresh(ctx); err != nil {
		return nil, err
	}
	stale, pending := map[string]StaleGrains{}, map[string]bool{}
	for _, node := range nodes {
		switch {
		case !d.Online(node):
			stale[node] = StaleGrains{}
		case d.Duplicates(node) != nil:
			stale[node] = StaleGrains{Fault: "several machines have its identity"}
		default:
			pending[node] = true
		}
	}
	if len(pending) == 0 {
		return stale, nil
	}
	replies, stop := d.askEverywhere(ctx, slices.Collect(maps.Keys(pending)))
	defer stop()
	for timeout := time.NewTimer(minAnswerTime); len(pending) > 0; {
		select {
		case reply := <-replies:
			if pending[reply.Node] && (reply.TooOld || reply.Fault != "") {
				stale[reply.Node] = StaleGrains{TooOld: reply.TooOld, Fault: reply.Fault}
			}
			delete(pending, reply.Node)
			timeout.Reset(minAnswerTime) // a large fleet takes longer
		case <-timeout.C:
			for node := range pending {
				stale[node] = StaleGrains{}
				if d.Attached(node) {
					stale[node] = StaleGrains{Fault: "it has not answered for " + minAnswerTime.String()}
				}
			}
			clear(pending)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return stale, d.Store.Sync(ctx)
}

func (d *Dispatcher) askEverywhere(ctx context.Context, nodes []string) (_ <-chan *grainsReply, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	replies := make(chan *grainsReply)
	pass := func(reply *grainsReply) error {
		select {
		case replies <- reply:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var asking sync.WaitGroup
	asking.Go(func() { _ = d.AskGrains(ctx, nodes, pass) }) // it fails only once ctx has ended
	for _, member := range d.Store.Roster().GetMembers() {
		if conn, answers := d.Peers.Conn(member.Id); answers {
			asking.Go(func() { d.askPeer(ctx, member.Id, storepb.NewPresenceServiceClient(conn), nodes, pass) })
		}
	}
	return replies, func() { cancel(); asking.Wait() }
}

// askPeer gives up at an error, after which that master's nodes answer through another or count as silent.
func (d *Dispatcher) askPeer(ctx context.Context, id string, peer storepb.PresenceServiceClient, nodes []string, pass func(*grainsReply) error) {
	stream, err := peer.AskGrains(ctx, &storepb.AskGrainsRequest{Nodes: nodes})
	for err == nil {
		var reply *grainsReply
		if reply, err = stream.Recv(); err == nil {
			err = pass(reply)
		}
	}
	if status.Code(err) != codes.Unimplemented {
		return
	}
	for _, node := range nodes {
		d.mu.Lock()
		s := d.find(id, node)
		there := s != nil && s.attached
		d.mu.Unlock()
		if there && pass(&grainsReply{Node: node, TooOld: true}) != nil {
			return
		}
	}
}

// AskGrains asks those of some nodes that are attached to this master, or attach before ctx ends. It passes on each
// node's reply once its grains are committed.
func (d *Dispatcher) AskGrains(ctx context.Context, nodes []string, pass func(*grainsReply) error) error {
	replies := make(chan *grainsReply, len(nodes))
	d.mu.Lock()
	d.lastQuestion++
	asked := question{d.lastQuestion, replies}
	for _, node := range nodes {
		d.questions[node] = append(d.questions[node], asked)
		d.wakeSessions(node)
	}
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, node := range nodes {
			d.dropQuestions(node, func(q question) bool { return q == asked })
		}
	}()
	for range nodes {
		select {
		case reply := <-replies:
			if err := pass(reply); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (p *presence) dropQuestions(node string, drop func(question) bool) {
	p.questions[node] = slices.DeleteFunc(p.questions[node], drop)
	if len(p.questions[node]) == 0 {
		delete(p.questions, node)
	}
}

func (p *presence) reply(number uint64, reply *grainsReply) {
	p.dropQuestions(reply.Node, func(q question) bool {
		if q.number <= number {
			q.replies <- reply
		}
		return q.number <= number
	})
}

// NewQuestion returns the number with which to ask the node for its grains, or 0 if there is no need.
func (s *Session) NewQuestion() uint64 {
	d := s.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	waiting := d.questions[s.view.node]
	if len(waiting) == 0 || waiting[len(waiting)-1].number <= s.asked {
		return 0
	}
	s.asked = waiting[len(waiting)-1].number
	if s.protocol < grainsProtocol {
		d.reply(s.asked, &grainsReply{Node: s.view.node, TooOld: true})
		return 0
	}
	return s.asked
}

// TakeGrains notes that the node has answered a question, and that its grains are committed unless there is a fault.
func (s *Session) TakeGrains(number uint64, fault string) {
	d := s.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reply(min(number, s.asked), &grainsReply{Node: s.view.node, Fault: fault})
}
