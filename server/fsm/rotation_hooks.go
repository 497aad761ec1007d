package fsm

import (
	"fmt"
	"slices"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// HookOf returns the latest run of a workflow after a step, or nil.
func HookOf(step *pb.RotationStep, sls string) *pb.RotationHook {
	for _, hook := range step.Hooks {
		if hook.Sls == sls {
			return hook
		}
	}
	return nil
}

// startHook starts a workflow for the open step, unless it runs or has succeeded.
func (c *change) startHook(step *pb.RotationStep, submit *storepb.SubmitWorkflow) error {
	record := submit.GetWorkflow()
	sls, entry := record.GetSpec().GetSls(), c.describeWorkflow(submit)
	earlier := HookOf(step, sls)
	if w := c.workflows[earlier.GetWorkflow()]; entry == nil || earlier.GetSucceeded() || w != nil && w.record.Finished == nil {
		return nil
	}
	if err := c.startWorkflow(submit, RotationUser, nil); err != nil {
		return err
	}
	step.Hooks = append(slices.DeleteFunc(step.Hooks, func(hook *pb.RotationHook) bool { return hook == earlier }), &pb.RotationHook{Sls: sls, Workflow: record.Id})
	entry.User = RotationUser
	entry.Detail = fmt.Sprintf("%.*s", maxDetail, entry.Detail+" rotation="+c.latestRotation().Id+" after="+pki.PhaseName(step.Phase))
	c.audit.note(&storepb.AuditRecord{Entry: entry}, c.now, c.version)
	return nil
}

// noteHookSucceeded outlasts the workflow's record, which may be pruned.
func noteHookSucceeded(step *pb.RotationStep, workflow string) {
	for _, hook := range step.Hooks {
		hook.Succeeded = hook.Succeeded || hook.Workflow == workflow
	}
}

// stopRotationAtRestore leaves it to a user to go on, since the nodes may be further on than the backup says.
func (c *change) stopRotationAtRestore() {
	if OpenStep(c.latestRotation()) != nil {
		c.stopRotation(c.editRotation(), "the cluster was restored from a backup")
	}
}

// SourceOfHooks returns the tree whose workflows a rotation runs: the fleet default, or else the newest that a node has.
func (s *State) SourceOfHooks() *storepb.Desired {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.fleetDefault != nil {
		return s.fleetDefault
	}
	var newest *storepb.Desired
	for _, id := range sortedKeys(s.nodes) {
		if desired := s.nodes[id].Desired; desired.GetSequence() > newest.GetSequence() {
			newest = desired
		}
	}
	return newest
}
