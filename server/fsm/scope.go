package fsm

import (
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
var unsteadyMatcher = regexp.MustCompile(`^[EPN][^\pL\pN]?@`)

// IsLimited reports whether a user is an operator who is limited to a target.
func IsLimited(user *pb.User) bool { return user.GetRights().GetTarget() != "" }

// ParseScope parses a target that may depend only on what the master fixes about a node.
func ParseScope(text string) (*target.Expr, error) {
	const rule = "a limited operator's target may use only a node's ID, role and provider"
	if slices.ContainsFunc(strings.Fields(text), unsteadyMatcher.MatchString) {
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

// checkJob keeps a limited operator to work that someone else has chosen: a tree decides who gets secrets and certificates.
func (d *data) checkJob(user *pb.User, job *storepb.Job, nodes []string) error {
	if !IsLimited(user) {
		return nil
	}
	switch apply := job.GetSpec().GetApply(); {
	case job.GetWholeFleet():
		return Refuse("a limited operator cannot move the fleet default")
	case job.GetSpec().GetPing() != nil:
	case apply == nil:
		return Refuse("%s is a limited operator, who may apply and ping but run no program: ask an unlimited user", user.Name)
	case len(job.SealedSet) > 0:
		return Refuse("%s is a limited operator, who may not use --set: have the value committed to the pillar, and applied by an unlimited user", user.Name)
	case !d.revisions[apply.Revision].GetApplied():
		return notApplied(user, "this revision is none: see `kmaster revisions`")
	}
	return d.checkScope(user, nodes)
}
