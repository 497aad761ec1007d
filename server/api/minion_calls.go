package api

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/server/work"
)

// This file is for the calls that a node answers on its stream, with no claim.

// withCall returns an offer as it is sent, which for such a call has the work in it. If the node's minion is too old
// for that, it ends the task and returns nil.
func (s *minionService) withCall(ctx context.Context, node string, offer *pb.Offer) (*pb.Offer, error) {
	if !offer.Ping {
		return offer, nil
	}
	job, _ := s.store.Task(offer.Job, node)
	if job.GetSpec().GetCall() == nil {
		return offer, nil
	}
	offer = &pb.Offer{Job: job.Id, Call: work.CallWithoutTree(job.Spec.GetCall(), s.store.Node(node))}
	if err := wire.FitMinion(ctx, offer); err != nil {
		return nil, s.dispatcher.End(ctx, job.Id, node, wire.Failure(report.NodeFailed, err))
	}
	return offer, nil
}

func (s *minionService) takeAnswer(ctx context.Context, node string, answer *pb.CallAnswer) error {
	job, task := s.store.Task(answer.Job, node)
	if job.GetSpec().GetCall() == nil || fsm.NeedsClaim(job.Spec) || fsm.Status(task) != report.NodePending {
		return nil // a repeat, or too late
	}
	if answer.Result == nil {
		s.dispatcher.Answered(node)
		return nil
	}
	if !s.store.MayAnswer(job.Id, node) {
		return nil
	}
	if err := duplicatesError(node, s.dispatcher.AwaitDuplicates(ctx, node)); err != nil {
		return s.dispatcher.End(ctx, job.Id, node, wire.Failure(report.NodeFailed, err))
	}
	return s.dispatcher.End(ctx, job.Id, node, s.jobs.Accept(ctx, job, node, checkedResult(answer.Result)))
}
