package fsm

import (
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// kinds has every kind of work. Each is defined in its own file, and code for jobs in general asks only this table.
var kinds = []*kind{applyKind, dryRunKind, execKind, pingKind, changingCallKind, readingCallKind, unclaimedCallKind, copyToNodeKind, copyFromNodeKind}

// kind is what differs between kinds of work.
type kind struct {
	// matches reports whether a job is of this kind.
	matches func(*pb.JobSpec) bool
	effect  effect
	// ignoresRollout has all nodes start at once, whatever stages the job is given.
	ignoresRollout bool
	// rank says how soon its jobs and their audit entries are pruned, unless they are a limited operator's.
	rank rank
	// action is its name in the audit log.
	action string
	// describe adds to its audit entry what holds no secret.
	describe func(d *data, job *storepb.Job, entry *pb.AuditEntry)
	// checkLimitedUser says why a limited operator may not ask for a job, even within their scope.
	checkLimitedUser func(d *data, user *pb.User, job *storepb.Job) error
	hooks
}

// effect is what work does on a node, which decides what it waits for: see job_schedule.go.
type effect int

const (
	answersOnly   effect = iota // the node answers its offer at once, and claims nothing
	readsNode                   // it changes nothing
	runsCommands                // it may change anything, and the masters do not know what
	appliesStates               // it changes what the node should be, so the order of jobs matters
)

// hooks are for work that means more to the state than the results of its tasks.
type hooks interface {
	// checkSubmit refuses a job that names something which the state lacks.
	checkSubmit(d *data, job *storepb.Job) error
	jobSubmitted(c *change, j *job)
	taskStarted(c *change, j *job, task *storepb.Task)
	// taskEnding returns the task to store in place of the node's present one.
	taskEnding(c *change, j *job, task *storepb.Task) *storepb.Task
	// resultsChanged follows each stored end of a task, and the end of the job.
	resultsChanged(c *change, j *job)
	// jobError says why a job has failed although each of its nodes succeeded, or returns "".
	jobError(d *data, j *job) string
	// isNewNode reports whether the work can take nothing down on a node, so that its stage may let it skip the batches.
	isNewNode(spec *pb.JobSpec, node *storepb.Node) bool
	// needs names what pruning must keep for a job: a revision while the job is kept, and another job while it is open.
	needs(spec *pb.JobSpec) (revision, job string)
}

// noHooks is for work that leaves nothing but its results.
type noHooks struct{}

func (noHooks) checkSubmit(*data, *storepb.Job) error                          { return nil }
func (noHooks) jobSubmitted(*change, *job)                                     {}
func (noHooks) taskStarted(*change, *job, *storepb.Task)                       {}
func (noHooks) taskEnding(_ *change, _ *job, task *storepb.Task) *storepb.Task { return task }
func (noHooks) resultsChanged(*change, *job)                                   {}
func (noHooks) jobError(*data, *job) string                                    { return "" }
func (noHooks) isNewNode(*pb.JobSpec, *storepb.Node) bool                      { return false }
func (noHooks) needs(*pb.JobSpec) (revision, job string)                       { return "", "" }

// kindOf takes work that it does not know for an exec, of which least can be assumed.
func kindOf(spec *pb.JobSpec) *kind {
	for _, k := range kinds {
		if k.matches(spec) {
			return k
		}
	}
	return execKind
}

// FollowsRollout reports whether a job goes in stages if it is given any.
func FollowsRollout(spec *pb.JobSpec) bool { return !kindOf(spec).ignoresRollout }
