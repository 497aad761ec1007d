package fsm

import (
	"bytes"
	"strings"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// CheckWorkflow says why a user may not start a workflow, whatever its steps are, or returns nil.
func (s *State) CheckWorkflow(user *pb.User, record *storepb.Workflow) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.checkWorkflow(user, record)
}

// checkWorkflow holds a limited operator to the trees that they may apply. Each step is checked as its job is submitted.
func (d *data) checkWorkflow(user *pb.User, record *storepb.Workflow) error {
	if record.GetSpec().GetRemoves() != "" && user.GetRights().GetRole() != Admin {
		return Refuse("only an admin may remove a node")
	}
	if !IsLimited(user) {
		return nil
	}
	apply := &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: record.GetSpec().GetRevision()}}}
	return checkLimitedApply(d, user, &storepb.Job{Spec: apply, SealedSet: record.GetSealedSet()})
}

// checkLimitedWorkflowSteer keeps a limited operator to their own workflows, and to the jobs that they could steer alone.
func (c *change) checkLimitedWorkflowSteer(user *pb.User, w *workflow) error {
	if w.record.User != user.Name || !bytes.Equal(w.record.UserKey, c.users[user.Name].KeyHash) {
		return Refuse("%s is a limited operator, who may steer only their own workflows", user.Name)
	}
	for _, j := range c.steerableJobs(w) {
		if err := c.checkScope(user, sortedKeys(j.open)); err != nil {
			return err
		}
	}
	return nil
}

// workflowAction is a workflow's name in the audit log, which ranks a dry run by it.
func workflowAction(spec *pb.WorkflowSpec) string {
	if spec.GetDryRun() {
		return dryRunKind.action
	}
	return "run"
}

// describeWorkflow leaves out --set values, which may hold secrets. Each step's job has an entry of its own.
func (c *change) describeWorkflow(submit *storepb.SubmitWorkflow) *pb.AuditEntry {
	record, words := submit.GetWorkflow(), []string{"workflow"}
	if len(record.GetSealedSet()) > 0 {
		words = append(words, "--set")
	}
	entry := &pb.AuditEntry{Action: workflowAction(record.GetSpec()), Subject: record.GetId(), Detail: strings.Join(append(words, record.GetSpec().GetSls()), " ")}
	if node := record.GetSpec().GetRemoves(); node != "" {
		entry.Nodes = []string{node}
		if !record.Spec.DryRun {
			entry.Action = "nodes remove"
		}
	}
	return unless(c.workflows[record.GetId()] != nil, withRevision(entry, c.revisions[record.GetSpec().GetRevision()]))
}
