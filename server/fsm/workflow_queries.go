package fsm

import (
	"fmt"
	"maps"
	"slices"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// WorkflowsChanged returns a channel that is closed when a workflow or a step next changes.
func (s *State) WorkflowsChanged() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.workflowsChanged
}

func (s *State) announceWorkflows() {
	close(s.workflowsChanged)
	s.workflowsChanged = make(chan struct{})
}

// WorkflowRecord returns a workflow as it is stored, or nil.
func (s *State) WorkflowRecord(id string) *storepb.Workflow {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if w := s.workflows[id]; w != nil {
		return w.record
	}
	return nil
}

// Workflow returns a workflow with its steps, or nil.
func (s *State) Workflow(id string) *pb.Workflow {
	s.mu.RLock()
	defer s.mu.RUnlock()
	w := s.workflows[id]
	if w == nil {
		return nil
	}
	shown := w.summary()
	for i, result := range w.results {
		step := ShowStep(w.steps[i])
		step.Status, step.Comment, step.Job, step.Nodes = result.Status, result.Comment, result.Job, result.Nodes
		step.Started, step.Finished = result.Started, result.Finished
		switch j, wait := s.jobs[result.Job], w.steps[i].GetWait(); {
		case stepStatus(result) != stepRunning:
		case wait != nil:
			step.Comment = fmt.Sprintf("waiting for %s from %s", wait.Tag, nameSome(w.missingIDs(i)))
		case j != nil:
			step.Comment, step.Nodes = s.position(j), maps.Clone(j.counts)
		}
		shown.Steps = append(shown.Steps, step)
	}
	return shown
}

// ShowStep returns what users see of a step that has yet to start.
func ShowStep(step *storepb.Step) *pb.WorkflowStep {
	return &pb.WorkflowStep{
		Id: step.Id, Sls: step.Sls, Function: step.Function, Name: step.Name, File: step.File, Line: step.Line,
		Target: step.GetJob().GetTarget(), Applies: step.GetJob().GetApplies(), Status: string(stepPending),
	}
}

// Workflows lists the newest workflows that pass a test, newest first and without their steps.
func (s *State) Workflows(limit int, test func(*storepb.Workflow) bool) (found []*pb.Workflow) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, w := range slices.Backward(s.workflowList) {
		if len(found) < limit && test(w.record) {
			found = append(found, w.summary())
		}
	}
	return found
}

func (w *workflow) summary() *pb.Workflow {
	r := w.record
	shown := &pb.Workflow{
		Id: r.Id, Spec: r.Spec, User: r.User, Trigger: r.Trigger, Status: string(w.status()),
		Started: r.Started, Finished: r.Finished, Error: r.Cancelled, Counts: map[string]int32{},
	}
	for _, result := range w.results {
		shown.Counts[result.Status]++
	}
	if r.Finished == nil {
		where, i := "before", w.next
		if len(w.running) > 0 {
			where, i = "at", w.running[len(w.running)-1]
		}
		shown.Position = fmt.Sprintf("%s step %d of %d (%s)", where, i+1, len(w.steps), w.steps[i].Id)
	}
	return shown
}
