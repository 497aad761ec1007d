//go:build chaos

package chaos

import (
	"math/rand/v2"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// shortTimeout is short, so that a paused master wakes up to calls that are both old and new.
const shortTimeout = 2 * time.Second

func (w *workload) register(random *rand.Rand) string { return w.live[random.IntN(2)].name }

// setAndShow is `kmaster nodes set`, and then `kmaster nodes show`.
func (w *workload) setAndShow(random *rand.Rand) {
	user := w.connect()
	defer user.Close()
	set := operation{verb: setNode, key: w.register(random), value: w.newTag(), outcome: acknowledged, via: clients, call: w.now()}
	if _, err := user.SetNode(w.ctx, set.key, client.NodeChange{Provider: &set.value}); err != nil {
		w.expectOutage("setting a node", err)
		set.outcome = unknown
	}
	set.reply = w.now()
	w.add(set)

	call := w.now()
	node, _, err := user.Node(w.ctx, set.key)
	w.expectOutage("showing a node", err)
	if err == nil {
		w.add(operation{verb: showNode, key: set.key, value: node.Provider, via: clients, call: call, reply: w.now()})
	}
}

func (w *workload) setAt(m *master, random *rand.Rand) {
	ctx, cancel := pinned(w.ctx, shortTimeout)
	defer cancel()
	set := operation{verb: setNode, key: w.register(random), value: w.newTag(), outcome: acknowledged, via: m.name, call: w.now()}
	if _, err := m.api.SetNode(ctx, &pb.SetNodeRequest{Id: set.key, Provider: &set.value}); wire.IsNoQuorum(err) {
		set.outcome = refused
	} else if err != nil {
		set.outcome = unknown
	}
	set.reply = w.now()
	w.add(set)
}

// readAt reads a node or one of the latest jobs. A read that fails says nothing.
func (w *workload) readAt(m *master, random *rand.Rand) {
	ctx, cancel := pinned(w.ctx, shortTimeout)
	defer cancel()
	id, call := w.recentJob(random), w.now()
	if id == "" || random.IntN(2) == 0 {
		id = w.register(random)
		if response, err := m.api.GetNode(ctx, &pb.GetNodeRequest{Id: id}); err == nil {
			w.add(operation{verb: showNode, key: id, value: response.Node.Provider, via: m.name, call: call, reply: w.now()})
		}
		return
	}
	stream, err := m.api.ShowJob(ctx, &pb.ShowJobRequest{Id: id})
	if err != nil {
		return
	}
	head, err := stream.Recv()
	show := operation{verb: showJob, key: id, via: m.name, call: call, reply: w.now()}
	for status, count := range head.GetJob().GetNodes() {
		if status != string(report.NodePending) && status != string(report.NodeRunning) {
			show.ended += int(count)
		}
	}
	if isNoJob(err) {
		show.ended = noJob
	} else if err != nil {
		return
	}
	w.add(show)
}

func isNoJob(err error) bool { return wire.CodeOf(err) == wire.NoJob }

func (w *workload) recentJob(random *rand.Rand) string {
	back := random.IntN(3)
	w.books.Lock()
	defer w.books.Unlock()
	if back >= len(w.jobs) {
		return ""
	}
	return w.jobs[len(w.jobs)-1-back].id
}
