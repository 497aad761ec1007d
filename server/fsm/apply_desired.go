package fsm

import (
	"cmp"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/sealed"
)

// SameDesired compares revisions and --set values. Equal values differ here if they were sealed apart.
func SameDesired(a, b *storepb.Desired) bool {
	return a.GetRevision() == b.GetRevision() && sealed.Same(a.GetSealedSet(), b.GetSealedSet())
}

// sourceOf returns the revision and --set values of an apply, with the sequence of the user's job that chose them.
func sourceOf(job *storepb.Job) *storepb.Desired {
	return &storepb.Desired{Revision: job.Spec.GetApply().GetRevision(), SealedSet: job.SealedSet, Sequence: cmp.Or(job.DesiredSequence, job.Sequence)}
}

// desired is the desired state that a job stands for, if it applies the whole top file.
func (j *job) desired() *storepb.Desired {
	apply := j.record.Spec.GetApply()
	if apply == nil || apply.DryRun || len(apply.Sls) > 0 || j.record.CertificatesOnly {
		return nil
	}
	desired := sourceOf(j.record)
	desired.GoesBack = apply.GoesBack
	return desired
}

// effectiveDesired is a node's desired state, unless a later apply has got part of the way. Nobody has asked to undo that.
func effectiveDesired(node *storepb.Node) *storepb.Desired {
	return cmp.Or(node.GetBegun(), node.GetDesired())
}

// recordAsked notes a user's apply of the whole top file on its nodes, whatever they go on to report.
func (c *change) recordAsked(j *job) {
	for id := range j.open {
		if c.nodes[id] == nil {
			continue
		}
		asked := j.desiredOf(id)
		if !asked.GoesBack { // only a rollback is ever repeated from this record
			asked.SealedSet = nil
		}
		c.editNode(id).Asked = asked
	}
}

// recordDesired gives a node the desired state of an apply that has succeeded on it.
func (c *change) recordDesired(j *job, task *storepb.Task) {
	node := c.nodes[task.Node]
	if node == nil || !succeeded(task) {
		return
	}
	if desired := j.desiredOf(node.Id); desired == nil {
		recordNamed(c.editNode(node.Id), j.record.Spec.GetApply().Sls)
	} else if node.Desired.GetSequence() < desired.Sequence {
		node = c.editNode(node.Id)
		leavesDefault := c.fleetDefault != nil && SameDesired(node.Desired, c.fleetDefault)
		c.recordHistory(node, desired)
		node.Desired, node.NamedSls = desired, nil
		node.HasStates = c.version >= 2 && task.Counts.GetTotal() > 0
		if leavesDefault && desired.GoesBack && !j.canUndo() { // one that may be undone waits for its end
			c.revertDefault(j)
		}
	}
}

// recordAttempt notes on a node how an apply ended, unless it never got there.
func (c *change) recordAttempt(j *job, task *storepb.Task) {
	node, reached := c.nodes[task.Node], Status(task) != report.NodeUnreachable && Status(task) != report.NodeSkipped
	if node != nil && reached && node.LastApply.GetSequence() <= j.record.Sequence {
		c.editNode(node.Id).LastApply = &storepb.Attempt{Status: task.Status, Sequence: j.record.Sequence, Job: j.record.Id}
	}
}

// maxNamedSLS bounds what is remembered of a node that never gets the whole top file.
const maxNamedSLS = 256

// isNew reports whether a node has yet to run what an apply gives it, so that it has no service to keep up.
func isNew(node *storepb.Node, named []string) bool {
	return node.GetDesired() == nil && !slices.ContainsFunc(named, func(sls string) bool { return slices.Contains(node.GetNamedSls(), sls) })
}

// recordNamed notes named SLS that have succeeded on a node.
func recordNamed(node *storepb.Node, named []string) {
	if node.Desired == nil {
		all := sets.Union(node.NamedSls, named)
		node.NamedSls = all[:min(len(all), maxNamedSLS)]
	}
}

// NewerRevision returns what a user has asked of a node, or made the fleet default, since the revision of a job.
// It returns "" if that is nothing else.
func (s *State) NewerRevision(job *storepb.Job, node *storepb.Node) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	newest := node.Asked
	if s.fleetDefault.GetSequence() > newest.GetSequence() {
		newest = s.fleetDefault
	}
	if newest.GetSequence() <= cmp.Or(job.DesiredSequence, job.Sequence) || newest.Revision == job.Spec.GetApply().GetRevision() {
		return ""
	}
	return newest.Revision
}

// TaskOfDesired returns the task with which a node reached its desired state, or nil if that is no longer kept.
func (s *State) TaskOfDesired(node *storepb.Node) *storepb.Task {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, j := range slices.Backward(s.jobList) {
		task := j.tasks[node.Id]
		if succeeded(task) && j.desired().GetSequence() == node.Desired.Sequence {
			return task
		}
	}
	return nil
}

// OpenApply returns the ID of the newest open job in which a user applies a whole top file, or "".
func (s *State) OpenApply() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.openApply()
}

func (d *data) openApply() string {
	var newest *storepb.Job
	for _, j := range d.openJobs {
		if j.desired() != nil && !j.isAutomatic() && j.record.Sequence > newest.GetSequence() {
			newest = j.record
		}
	}
	return newest.GetId()
}
