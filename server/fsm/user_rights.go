package fsm

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/target"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// A regular expression has a time limit, so masters could disagree on what it selects; a tree defines nodegroups.
var nondeterministicMatcher = regexp.MustCompile(`^[EPN][^\pL\pN]?@`)

// authorize refuses a command that its user may not give.
func (c *change) authorize(command *storepb.Command) error {
	if command.User == "" || IsMastersOwn(command.User) {
		return nil
	}
	stored := c.users[command.User]
	if stored == nil || !bytes.Equal(stored.KeyHash, command.UserKey) {
		return Refuse("the user %s was removed", command.User)
	}
	user := stored.User
	switch role := user.Rights.Role; {
	case role == Admin, command.GetExtendUser().GetRequest().GetName() == user.Name:
		return nil
	case role == Operator && command.GetSubmitJob() != nil:
		return c.checkJob(user, command.GetSubmitJob().Job, command.GetSubmitJob().Nodes)
	case role == Operator && command.GetSubmitWorkflow() != nil:
		return c.checkWorkflow(user, command.GetSubmitWorkflow().Workflow)
	case role == Operator && command.GetChangeTrigger().GetResume() != "" && !IsLimited(user):
		return nil
	case role == Operator && c.operatorMayRotate(command.GetChangeRotation()) && !IsLimited(user):
		return nil
	case role == Operator && command.GetAuditEvent().GetAction() == ReencryptAction && !IsLimited(user):
		return nil
	case role == Operator && command.GetSteerJob() != nil:
		return c.checkLimitedSteer(user, command.GetSteerJob().Id)
	case role == Operator && command.GetCreateRevision() != nil && !IsLimited(user):
		return nil
	}
	return Refuse("the user %s, who is %s, may not do this", user.Name, DescribeRights(user.Rights))
}

// IsMastersOwn reports whether a name is one under which the master acts by itself. No user's name has a colon.
func IsMastersOwn(user string) bool { return strings.HasPrefix(user, "kmaster:") }

// IsLimited reports whether a user is an operator who is limited to a target.
func IsLimited(user *pb.User) bool { return user.GetRights().GetTarget() != "" }

// ParseScope parses a target that may depend only on what the master fixes about a node.
func ParseScope(text string) (*target.Expr, error) {
	const rule = "a limited operator's target may use only a node's ID, role and provider"
	if slices.ContainsFunc(strings.Fields(text), nondeterministicMatcher.MatchString) {
		return nil, fmt.Errorf("%s, as globs or lists: not regular expressions or nodegroups", rule)
	}
	expr, err := target.Parse(text, nil)
	if err != nil {
		return nil, err
	}
	if err := nodefacts.CheckFixed(expr); err != nil {
		return nil, fmt.Errorf("%s: %w", rule, err)
	}
	return expr, nil
}

// CheckScope is the one rule for whether a user may act on nodes. It passes over an ID that is not enrolled.
func (s *State) CheckScope(user *pb.User, nodes []string) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.checkScope(user, nodes)
}

func (d *data) checkScope(user *pb.User, nodes []string) error {
	if !IsLimited(user) {
		return nil
	}
	scope, err := ParseScope(user.Rights.Target)
	if err != nil {
		return Refusal(err.Error())
	}
	outside := 0
	for _, id := range nodes {
		if node := d.nodes[id]; node != nil {
			if within, err := FactsOf(node).Matches(scope); err != nil || !within {
				outside++
			}
		}
	}
	if outside > 0 {
		return Refuse("%s is limited to %q, and this reaches beyond it, to %d of the %d nodes selected: pass --target %[2]q, or a part of it",
			user.Name, scope, outside, len(nodes))
	}
	return nil
}

// CheckWork says why a user may not ask for a job's work on any node, or returns nil.
func (s *State) CheckWork(user *pb.User, job *storepb.Job) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.checkJob(user, job, nil)
}

func (d *data) checkJob(user *pb.User, job *storepb.Job, nodes []string) error {
	if !IsLimited(user) {
		return nil
	}
	if job.GetWholeFleet() {
		return Refuse("a limited operator cannot move the fleet default")
	}
	if err := kindOf(job.GetSpec()).checkLimitedUser(d, user, job); err != nil {
		return err
	}
	return d.checkScope(user, nodes)
}

// checkLimitedSteer keeps a limited operator to their own jobs, within their scope as it is now.
func (c *change) checkLimitedSteer(user *pb.User, id string) error {
	if w := c.workflows[id]; w != nil && IsLimited(user) {
		return c.checkLimitedWorkflowSteer(user, w)
	}
	j := c.jobs[id]
	if !IsLimited(user) || j == nil {
		return nil
	}
	if j.record.User != user.Name {
		return Refuse("%s is a limited operator, who may steer only their own jobs", user.Name)
	}
	return c.checkScope(user, sortedKeys(j.open))
}

func (d *data) isLimited(j *job) bool { return IsLimited(d.users[j.record.User].GetUser()) }
