package fsm

import (
	"cmp"
	"maps"
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func (d *data) summary(j *job) *pb.Job {
	return &pb.Job{
		Id: j.record.Id, Spec: j.record.Spec, User: j.record.User, Status: string(j.status()),
		Started: j.record.Started, Finished: j.record.Finished, Nodes: maps.Clone(j.counts), LeftOut: j.record.LeftOut,
		Position: d.position(j), Error: j.record.Error, Workflow: j.record.Step.GetWorkflow(), Step: j.record.Step.GetId(),
	}
}

// Job returns the summary of a job, or nil.
func (s *State) Job(id string) *pb.Job {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if j := s.jobs[id]; j != nil {
		return s.summary(j)
	}
	return nil
}

// Jobs lists the summaries of the newest jobs, newest first.
func (s *State) Jobs(limit int) []*pb.Job {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var jobs []*pb.Job
	for _, j := range slices.Backward(s.jobList[max(0, len(s.jobList)-limit):]) {
		jobs = append(jobs, s.summary(j))
	}
	return jobs
}

// Task returns a job as one node is to run it, and that node's task. Either may be nil.
func (s *State) Task(id, node string) (*storepb.Job, *storepb.Task) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if j := s.jobs[id]; j != nil {
		return j.recordFor(node), j.tasks[node]
	}
	return nil, nil
}

// Tasks returns a job's summary, or nil, and its tasks at the same moment, sorted by node.
func (s *State) Tasks(id string) (*pb.Job, []*storepb.Task) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.jobs[id]
	if j == nil {
		return nil, nil
	}
	return s.summary(j), slices.SortedFunc(maps.Values(j.tasks), func(a, b *storepb.Task) int { return cmp.Compare(a.Node, b.Node) })
}

// Ended returns a job's summary, or nil, and the tasks that had ended at that moment, without the first skip.
// Their order is the same on every master. The channel is closed at the job's next change.
// An undoable job lists none before it has finished, since their statuses may still change.
func (s *State) Ended(id string, skip int) (*pb.Job, []*storepb.Task, <-chan struct{}) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.jobs[id]
	if j == nil {
		return nil, nil, nil
	}
	if j.canUndo() && j.record.Finished == nil {
		return s.summary(j), nil, j.changed
	}
	var tasks []*storepb.Task
	for _, node := range j.ended[min(skip, len(j.ended)):] {
		tasks = append(tasks, j.tasks[node])
	}
	return s.summary(j), tasks, j.changed
}

// Running lists the first few nodes that are running a job, by ID.
func (s *State) Running(id string, limit int) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.jobs[id]
	if j == nil {
		return nil
	}
	var nodes []string
	for node := range j.open {
		if at, _ := slices.BinarySearch(nodes, node); at < limit && Status(j.tasks[node]) == report.NodeRunning {
			nodes = slices.Insert(nodes, at, node)
			nodes = nodes[:min(len(nodes), limit)]
		}
	}
	return nodes
}

// Packs returns the hashes of the result packs that some job refers to.
func (s *State) Packs() map[string]bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	packs := map[string]bool{}
	for _, j := range s.jobList {
		for _, pack := range j.packs {
			packs[pack] = true
		}
	}
	return packs
}
