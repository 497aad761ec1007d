package fsm

import (
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// A call that may change a node is scheduled and kept as an exec is, and one that only reads as a dry run is.
var (
	changingCallKind  = callKind(runsCommands, rankChange)
	readingCallKind   = callKind(readsNode, rankDryRun)
	unclaimedCallKind = callKind(answersOnly, rankDryRun)
)

func callKind(does effect, kept rank) *kind {
	return &kind{
		matches:          func(spec *pb.JobSpec) bool { return spec.GetCall() != nil && effectOfCall(spec.GetCall()) == does },
		effect:           does,
		rank:             kept,
		action:           "call",
		describe:         describeCall,
		checkLimitedUser: refuseLimitedCall,
		hooks:            noHooks{},
	}
}

// effectOfCall lets a call go without a claim only if it may be repeated and gives the node no secret. Only a claim shows
// that the master has a quorum and that no other machine has the node's identity.
func effectOfCall(call *pb.Call) effect {
	switch {
	case !call.ReadsOnly && !call.DryRun:
		return runsCommands
	case call.ReadsOnly && call.WithoutTree && len(call.SealedArguments) == 0:
		return answersOnly
	}
	return readsNode
}

// NeedsClaim is false for work that a node answers on its stream.
func NeedsClaim(spec *pb.JobSpec) bool { return kindOf(spec).effect != answersOnly }

// describeCall leaves out the arguments, which may hold secrets.
func describeCall(_ *data, job *storepb.Job, entry *pb.AuditEntry) {
	entry.Detail = job.GetSpec().GetCall().GetFunction()
}

func refuseLimitedCall(_ *data, user *pb.User, _ *storepb.Job) error {
	return Refuse("%s is a limited operator, who may apply and ping but call no function: ask an unlimited user", user.Name)
}

// MayAnswer reports whether a node's answer on its stream would end its task. One that comes ahead of its batch would
// not, and must cost the master no write. One that comes in a pause does.
func (s *State) MayAnswer(id, node string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.jobs[id]
	return j != nil && j.inTurn()[node]
}
