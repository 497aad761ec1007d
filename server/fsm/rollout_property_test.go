package fsm

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// simulation plays nodes, users and the leader's clock against two replicas. It knows who is at work from the offers
// that it has claimed, and nothing of how batches are stored.
type simulation struct {
	*scenario
	g       *generator
	replica *State
	busy    map[string]*pb.Offer       // by node
	tracked map[string]*trackedRollout // by job
	seen    map[string]int             // kinds of event, over all seeds
}

// trackedRollout is what was asked of a rollout, and what the simulation has seen of it.
type trackedRollout struct {
	work     string
	settings *pb.Rollout
	stages   []*storepb.Stage
	started  []string // in order
	undone   []string
	failures int
	paused   bool
}

var simulatedNodes = []string{"m1", "m2", "m3", "w1", "w2", "w3", "w4", "w5"}

func (w *simulation) commit(command *storepb.Command) error {
	w.now = w.now.Add(time.Second)
	command.Time = timestamppb.New(w.now)
	if w.g.IntN(12) == 0 {
		saved := encode(w.t, w.replica.Snapshot())
		if err := w.replica.Restore(bytes.NewReader(saved)); err != nil {
			w.t.Fatal(err)
		}
	}
	for range 1 + w.g.IntN(2) {
		_ = w.replica.Apply(proto.CloneOf(command)) // compared below
	}
	err := w.Apply(command)
	if w.g.IntN(6) == 0 {
		w.compare()
	}
	return err
}

func (w *simulation) compare() {
	text := func(s *State) string {
		all := describe(w.t, s)
		for _, node := range simulatedNodes {
			all += fmt.Sprint(s.Offers(node))
		}
		for _, j := range s.jobList {
			all += fmt.Sprint(s.position(j), j.failures, j.batches)
		}
		return all
	}
	if text(w.State) != text(w.replica) {
		w.t.Fatal("a replica that was restored from snapshots, and had commands repeated, differs")
	}
}

func (w *simulation) submitRollout() {
	first := w.g.IntN(3)
	r := &trackedRollout{settings: &pb.Rollout{
		Canary: pick[int32](w.g, 0, 0, 1, 4), MaxFailures: pick[int32](w.g, 0, 0, 1), Soak: durationpb.New(pick(w.g, 0, time.Minute)),
	}, stages: []*storepb.Stage{
		{Name: "masters", Batch: 1, Limit: 1, Nodes: simulatedNodes[first : first+1+w.g.IntN(3-first)]},
		{Name: "workers", Percent: pick[int32](w.g, 20, 30, 100), Nodes: simulatedNodes[3+first : 4+first+w.g.IntN(5-first)/(1+w.g.IntN(4))]},
	}}
	id, nodes := fmt.Sprint("job", len(w.jobList)), slices.Concat(r.stages[0].Nodes, r.stages[1].Nodes)
	r.work = pick(w.g, "apply", "apply", "apply", "apply", "dry run", "exec", "exec", "ping", "ping")
	spec := specOf(r.work, pick(w.g, "r1", "r2"))
	submit := &storepb.SubmitJob{Nodes: nodes, Job: &storepb.Job{Id: id, WholeFleet: len(nodes) == len(simulatedNodes), Spec: spec}}
	if r.work != "dry run" && w.g.IntN(5) > 0 {
		r.settings.Rollback = r.work == "apply" && w.g.IntN(2) == 0
		wire.SetRollout(spec, r.settings)
		submit.Stages, w.tracked[id] = r.stages, r
	}
	if err := w.commit(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: submit}}); err != nil {
		w.t.Fatal(err)
	}
}

func (r *trackedRollout) stageOf(node string) int {
	return slices.IndexFunc(r.stages, func(stage *storepb.Stage) bool { return slices.Contains(stage.Nodes, node) })
}

// claim tries every open job, since the state machine must refuse what was not offered.
func (w *simulation) claim(node string) {
	if w.busy[node] != nil || len(w.queues[node]) == 0 {
		return
	}
	id := pick(w.g, w.queues[node]...).record.Id
	offered := w.Offered(id, node)
	if w.Job(id).Spec.GetPing() != nil {
		w.pong(id, node, offered)
		return
	}
	_ = w.commit(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: id, Node: node}}}}})
	_, task := w.Task(id, node)
	if (task.Status == "running") != offered {
		w.t.Fatalf("%s was offered %s: %v, and is %s", node, id, offered, task.Status)
	}
	if !offered {
		return
	}
	w.busy[node] = &pb.Offer{Job: id, Undo: IsUndo(task)}
	mustWait := w.State.jobs[id].kind == applyKind || w.tracked[id] != nil
	for earlier, r := range w.tracked {
		if open := w.openJobs[earlier]; open != nil && mustWait && r.work != "ping" && open.record.Sequence < w.State.jobs[id].record.Sequence && r.stageOf(node) >= 0 {
			w.t.Fatalf("%s began %s while %s was open", node, id, earlier)
		}
	}
	if r := w.tracked[id]; r != nil {
		w.checkStart(r, id, node)
	}
}

// pong answers a ping, which needs no claim. An answer counts only if it was asked for, which may have been before a pause.
func (w *simulation) pong(id, node string, offered bool) {
	task, r := &storepb.Task{Job: id, Node: node, Status: "ok"}, w.tracked[id]
	if !offered {
		if w.Job(id).Status != "paused" {
			w.endTask(task)
			if _, stored := w.Task(id, node); stored.Status != "pending" {
				w.t.Fatalf("%s was not offered %s, and is %s", node, id, stored.Status)
			}
		}
		return
	}
	if r != nil {
		w.checkBatch(r, id, node, slices.DeleteFunc(slices.Clone(simulatedNodes), func(other string) bool { return !w.Offered(id, other) }))
		w.checkOrder(r, id, node)
	}
	if w.g.IntN(8) == 0 {
		task.Status = "failed"
	}
	w.endTask(task)
}

// checkBatch is given all the nodes that are at a job with one of them.
func (w *simulation) checkBatch(r *trackedRollout, id, node string, together []string) {
	stage := r.stages[r.stageOf(node)]
	if slices.ContainsFunc(together, func(other string) bool { return r.stageOf(other) != r.stageOf(node) }) {
		w.t.Fatalf("%v, of different stages, are at %s together", together, id)
	}
	if limit := max(float64(stage.Batch), float64(len(stage.Nodes))*float64(stage.Percent)/100); float64(len(together)) >= limit+1 {
		w.t.Fatalf("%v of %v are at %s together", together, stage, id)
	}
}

func (w *simulation) checkStart(r *trackedRollout, id, node string) {
	var together []string
	for other, offer := range w.busy {
		if other != node && other[0] == 'm' && node[0] == 'm' && w.tracked[offer.Job] != nil {
			w.t.Fatalf("%s began %s while %s was at %s", node, id, other, offer.Job)
		}
		if offer.Job == id {
			together = append(together, other)
		}
	}
	w.checkBatch(r, id, node, together)
	if w.busy[node].Undo {
		if len(r.undone) > 0 && r.stageOf(r.undone[len(r.undone)-1]) < r.stageOf(node) || !slices.Contains(r.started, node) || slices.Contains(r.undone, node) {
			w.t.Fatalf("%s undoes %s after %v, of %v", node, id, r.undone, r.started)
		}
		r.undone = append(r.undone, node)
		w.seen["undo"]++
		return
	}
	w.checkOrder(r, id, node)
}

func (w *simulation) checkOrder(r *trackedRollout, id, node string) {
	switch {
	case slices.Contains(r.started, node), r.paused, r.failures > int(r.settings.MaxFailures):
		w.t.Fatalf("%s began %s, which is %+v", node, id, r)
	case len(r.started) > 0 && r.stageOf(r.started[len(r.started)-1]) > r.stageOf(node):
		w.t.Fatalf("%s began %s after %v", node, id, r.started)
	}
	r.started = append(r.started, node)
}

func (w *simulation) endTask(task *storepb.Task) {
	if r := w.tracked[task.Job]; r != nil && task.Undo == 0 && task.Status != "ok" && task.Status != "changed" {
		r.failures++
	}
	_ = w.commit(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: []*storepb.Task{task}}}})
}

func (w *simulation) report(node string) {
	offer := w.busy[node]
	if offer == nil {
		return
	}
	delete(w.busy, node)
	task := &storepb.Task{Job: offer.Job, Node: node, Status: pick(w.g, "ok", "changed", "changed"), Counts: &pb.StateCounts{Total: 1, Changed: 1}}
	if w.g.IntN(8) == 0 {
		task.Status = pick(w.g, "failed", "failed", "interrupted")
		task.Presumed = task.Status == "interrupted"
	}
	if offer.Undo && task.Presumed {
		task.Undo = storepb.UndoStep_UNDO_STEP_ASKED
	} else if offer.Undo {
		task.Undo, task.Status = storepb.UndoStep_UNDO_STEP_ANSWERED, "rolled-back"
	}
	w.endTask(task)
}

// loseNode ends one of the tasks that the leader would give a deadline.
func (w *simulation) loseNode(node string) {
	due := map[string]*storepb.Task{}
	w.EachDueTask(func(_ *storepb.Job, task *storepb.Task) {
		if task.Node == node && task.Status == "pending" {
			due[task.Job] = task
		}
	})
	if len(due) > 0 {
		task := due[sortedKeys(due)[0]]
		w.endTask(&storepb.Task{Job: task.Job, Node: node, Status: "unreachable", Undo: task.Undo})
	}
}

func (w *simulation) passTime(limits bool) {
	waiting := w.PausedOrSoaking()
	slices.SortFunc(waiting, func(a, b *storepb.Job) int { return int(a.Sequence) - int(b.Sequence) })
	for _, record := range waiting {
		up := &storepb.TimeUp{Job: record.Id, Soaking: record.RolloutState.GetSoaking()}
		if limits {
			up.Paused = record.Paused
		}
		w.seen["wait"]++
		_ = w.commit(&storepb.Command{Change: &storepb.Command_TimeUp{TimeUp: up}})
	}
}

func (w *simulation) steer() {
	if len(w.openJobs) == 0 {
		return
	}
	const pause, resume = pb.SteerJobRequest_ACTION_PAUSE, pb.SteerJobRequest_ACTION_RESUME
	request := &pb.SteerJobRequest{
		Id: pick(w.g, sortedKeys(w.openJobs)...), Request: w.now.String(),
		Action: pick(w.g, pause, pause, resume, resume, resume, resume, pb.SteerJobRequest_ACTION_CANCEL),
	}
	if err := w.commit(&storepb.Command{Change: &storepb.Command_SteerJob{SteerJob: request}}); err == nil && w.tracked[request.Id] != nil {
		w.tracked[request.Id].paused = request.Action != resume
		if request.Action == pause {
			w.seen[w.tracked[request.Id].work+" paused"]++
		}
	}
}

func (w *simulation) step() {
	switch node, draw := pick(w.g, simulatedNodes...), w.g.IntN(100); {
	case draw < 3 && len(w.openJobs) < 3:
		w.submitRollout()
	case draw < 5:
		w.steer()
	case draw < 6:
		w.loseNode(node)
	case draw < 16:
		w.passTime(false)
	case draw < 65:
		w.claim(node)
	default:
		w.report(node)
	}
}

// drain needs no user: nodes answer and time passes.
func (w *simulation) drain() {
	for round := 0; len(w.openJobs) > 0; round++ {
		if round > 500 {
			w.t.Fatalf("the jobs %v never end", sortedKeys(w.openJobs))
		}
		w.passTime(true)
		for _, node := range simulatedNodes {
			w.claim(node)
			w.report(node)
		}
	}
}

func (w *simulation) checkEnds() {
	for _, id := range slices.Sorted(maps.Keys(w.tracked)) {
		r, j := w.tracked[id], w.State.jobs[id]
		w.seen[r.work+" "+string(j.status())]++
		if j.status() == "failed" && j.counts["skipped"] > 0 {
			w.seen[r.work+" stopped"]++
		}
		if j.record.Finished == nil || len(j.ended) != len(j.tasks) || r.failures > 0 && j.status() == "succeeded" {
			w.t.Fatalf("%s ended as %v after %+v", id, w.Job(id), r)
		}
		if !r.settings.Rollback || r.failures <= int(r.settings.MaxFailures) {
			continue
		}
		for name, task := range j.tasks {
			node := w.Node(name)
			kept := slices.Contains([]uint64{node.Desired.GetSequence(), node.Begun.GetSequence(), node.Asked.GetSequence(), node.Tried}, j.record.Sequence)
			if kept || needsUndo(task) && task.Undo != storepb.UndoStep_UNDO_STEP_MISSED {
				w.t.Fatalf("%s was rolled back, and left %v on %v", id, task, node)
			}
		}
	}
}

func TestRolloutsKeepTheirLimitsAndEndWhateverHappens(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &simulation{
				scenario: convergedScenario(t, simulatedNodes...), replica: convergedScenario(t, simulatedNodes...).State, seen: seen,
				g: &generator{Rand: rand.New(rand.NewPCG(seed, 7))}, busy: map[string]*pb.Offer{}, tracked: map[string]*trackedRollout{},
			}
			for range 600 {
				w.step()
			}
			w.drain()
			w.compare()
			w.checkEnds()
		})
	}
	events := []string{"undo", "wait"}
	for _, work := range []string{"apply", "exec", "ping"} {
		for _, event := range []string{"succeeded", "failed", "stopped", "paused", "cancelled"} {
			events = append(events, work+" "+event)
		}
	}
	for _, event := range events {
		if seen[event] < 5 {
			t.Errorf("too few events of the kind %s in %v", event, seen)
		}
	}
}
