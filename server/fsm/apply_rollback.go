package fsm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
)

// RollbackChoice is where a rollback that names no revision takes its nodes.
type RollbackChoice struct {
	// Destinations has every node once. The first is where most of those that move go.
	Destinations []*storepb.Destination
	// Reason is in words that follow the name of that first revision.
	Reason string
}

// ChooseRollback takes back the latest change of some nodes, which are sorted. If later applies have moved some of them
// from the fleet default, only those go back. Otherwise each goes to what it had before.
func (s *State) ChooseRollback(nodes []*storepb.Node) (RollbackChoice, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if open := s.openApply(); open != "" {
		return RollbackChoice{}, fmt.Errorf("the apply %s is still open, and what comes before it depends on how it ends: cancel it, wait for it, or name a revision", open)
	}
	moves, reason := s.chooseMoves(nodes)
	if len(moves) == 0 {
		return RollbackChoice{}, errors.New("no targeted node has an earlier revision to go back to: name one of `kmaster revisions`")
	}
	first := mostCommon(moves)
	choice := RollbackChoice{Destinations: []*storepb.Destination{{Desired: first}}, Reason: reason}
	for _, node := range nodes {
		to := cmp.Or(moves[node.Id], node.Desired, first)
		if s.revisions[to.Revision] == nil {
			return RollbackChoice{}, fmt.Errorf("%s had the revision %.12s before, which has been pruned: name one of `kmaster revisions`", node.Id, to.Revision)
		}
		at := slices.IndexFunc(choice.Destinations, func(known *storepb.Destination) bool { return SameDesired(known.Desired, to) })
		if at < 0 {
			at, choice.Destinations = len(choice.Destinations), append(choice.Destinations, &storepb.Destination{Desired: to})
		}
		choice.Destinations[at].Nodes = append(choice.Destinations[at].Nodes, node.Id)
	}
	return choice, nil
}

// chooseMoves says where nodes go, by ID. Those that it leaves out keep what they have.
func (d *data) chooseMoves(nodes []*storepb.Node) (map[string]*storepb.Desired, string) {
	if moves := unfinishedRollback(nodes); len(moves) > 0 {
		return moves, "which the last rollback did not reach on " + countNodes(len(moves))
	}
	moves, before := map[string]*storepb.Desired{}, d.predecessors()
	tried, left := d.lastApplyOn(nodes), 0
	for _, node := range nodes {
		var to *storepb.Desired
		switch latest := cmp.Or(newestHotfix(node).GetDesired(), effectiveDesired(node)); {
		case latest.GetSequence() > d.fleetDefault.GetSequence() && !SameDesired(latest, node.Desired):
			to, left = cmp.Or(node.Desired, d.fleetDefault), left+1
		case tried != nil && tried.tasks[node.Id] != nil && node.Desired.GetSequence() < tried.record.Sequence && !SameDesired(tried.desired(), node.Desired):
			// An apply that failed early or was undone counts as a change, or the rollback after it would drop a good revision.
			to = cmp.Or(node.Desired, d.fleetDefault)
		case d.differsSinceDefault(node) && !d.isBackFromDefault(node, before):
			to, left = cmp.Or(d.previousOf(node.History), before[keyOf(node.Desired)], d.fleetDefault), left+1
		}
		if to != nil {
			moves[node.Id] = to
		}
	}
	switch {
	case left > 0:
		return moves, "from which a later apply has moved " + countNodes(left)
	case len(moves) > 0:
		return moves, "which the last apply did not replace"
	}
	// A rollback that was tried on a few nodes is completed before those go further.
	if rest := slices.DeleteFunc(slices.Clone(nodes), func(node *storepb.Node) bool { return d.isBackFromDefault(node, before) }); len(rest) > 0 {
		nodes = rest
	}
	for _, node := range nodes {
		to := cmp.Or(d.previousOf(node.History), before[keyOf(node.Desired)])
		if node.Desired.GetSequence() < d.fleetDefault.GetSequence() && !SameDesired(node.Desired, d.fleetDefault) {
			to = before[keyOf(d.fleetDefault)] // it has missed the change that is taken back
		}
		if to != nil {
			moves[node.Id] = to
		}
	}
	return moves, "the one before the present"
}

// differsSinceDefault reports whether a node has had something else since the fleet default.
func (d *data) differsSinceDefault(node *storepb.Node) bool {
	return node.Desired.GetSequence() > d.fleetDefault.GetSequence() && !SameDesired(node.Desired, d.fleetDefault)
}

// isBackFromDefault reports whether a rollback has taken a node to something older than the fleet default.
func (d *data) isBackFromDefault(node *storepb.Node, before map[uint64]*storepb.Desired) bool {
	created := func(desired *storepb.Desired) time.Time {
		return d.revisions[desired.GetRevision()].GetCreated().AsTime()
	}
	return d.differsSinceDefault(node) && node.Desired.GoesBack &&
		(SameDesired(node.Desired, before[keyOf(d.fleetDefault)]) || created(node.Desired).Before(created(d.fleetDefault)))
}

// unfinishedRollback returns the nodes that a rollback has not reached, if that was the last apply to any of them.
func unfinishedRollback(nodes []*storepb.Node) map[string]*storepb.Desired {
	var last uint64
	for _, node := range nodes {
		last = max(last, node.Asked.GetSequence(), newestHotfix(node).GetDesired().GetSequence())
	}
	moves := map[string]*storepb.Desired{}
	for _, node := range nodes {
		if asked := node.Asked; asked.GetGoesBack() && asked.Sequence == last && node.Desired.GetSequence() < last && !SameDesired(asked, node.Desired) {
			moves[node.Id] = asked
		}
	}
	return moves
}

// lastApplyOn returns the last apply of the whole top file that a user gave any of some nodes, unless it was a rollback.
func (d *data) lastApplyOn(nodes []*storepb.Node) *job {
	for _, j := range slices.Backward(d.jobList) {
		if tried := j.desired(); tried != nil && !j.isAutomatic() && slices.ContainsFunc(nodes, func(node *storepb.Node) bool { return j.tasks[node.Id] != nil }) {
			if tried.GoesBack {
				return nil
			}
			return j
		}
	}
	return nil
}

// predecessors says, by the key of a desired state, what its nodes had before. It serves those that joined later.
func (d *data) predecessors() map[uint64]*storepb.Desired {
	before := map[uint64]*storepb.Desired{}
	for _, id := range sortedKeys(d.nodes) {
		node := d.nodes[id]
		if previous, key := d.previousOf(node.History), keyOf(node.Desired); previous.GetSequence() > before[key].GetSequence() {
			before[key] = previous
		}
	}
	if key := keyOf(d.fleetDefault); before[key] == nil && d.fleetDefault != nil && !d.fleetDefault.GoesBack {
		before[key] = d.previousDefault
	}
	return before
}

func mostCommon(moves map[string]*storepb.Desired) (most *storepb.Desired) {
	counts := map[uint64]int{}
	for _, id := range slices.Sorted(maps.Keys(moves)) {
		to := moves[id]
		counts[keyOf(to)]++
		if most == nil || counts[keyOf(to)] > counts[keyOf(most)] {
			most = to
		}
	}
	return most
}

func countNodes(n int) string {
	if n == 1 {
		return "1 node"
	}
	return fmt.Sprintf("%d nodes", n)
}
