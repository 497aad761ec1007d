package api

import (
	"context"

	"kmaster/internal/api/minedata"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/fsm"
	"kmaster/server/work"
)

func (s *minionService) QueryMine(ctx context.Context, request *pb.QueryMineRequest) (*pb.QueryMineResponse, error) {
	run, err := s.jobs.RunningApply(ctx, request.Job)
	if err != nil {
		return nil, err
	}
	answer, err := s.mine.Answer(ctx, run.Job, run.Node, request)
	return &pb.QueryMineResponse{Answer: answer}, err
}

// mineService is the part of a minion's API by which it publishes.
type mineService struct {
	pb.UnimplementedMineServiceServer
	minions *minionService
}

func (s *mineService) ChangeMine(ctx context.Context, request *pb.ChangeMineRequest) (*pb.ChangeMineResponse, error) {
	store, id := s.minions.store, auth.Caller(ctx)
	node := store.Node(id)
	if node == nil {
		return nil, fsm.NoNode(id)
	}
	if err := minedata.Check(request.Change); err != nil {
		return nil, err
	}
	if err := s.minions.updateGrains(id, request.Grains); err != nil {
		return nil, err
	}
	response := &pb.ChangeMineResponse{Withheld: s.minions.mine.WithholdSecrets(ctx, node, request.Change)}
	var err error
	if response.Changed, err = minedata.Differs(node.Mine, request.Change); err != nil || !response.Changed {
		return response, err
	}
	if err := store.RequireVersion(2, "publishing in the mine"); err != nil {
		return nil, err
	}
	return response, store.Commit(&storepb.Command{Change: &storepb.Command_ChangeMine{ChangeMine: &storepb.ChangeMine{Node: id, Change: request.Change}}})
}

func (s *mineService) FetchMinePillar(ctx context.Context, request *pb.FetchMinePillarRequest) (*pb.FetchMinePillarResponse, error) {
	node := s.minions.store.Node(auth.Caller(ctx))
	if node == nil {
		return nil, fsm.NoNode(auth.Caller(ctx))
	}
	var call *storepb.Job
	if request.Job != "" {
		var task *storepb.Task
		if call, task = s.minions.store.Task(request.Job, node.Id); !work.IsStarted(task) {
			return nil, work.ErrNotApplying
		}
	}
	source := s.minions.mine.RefreshSource(node, call)
	if call != nil { // this master may have yet to get the revision's files
		view := &storepb.Job{Id: call.Id, Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: source.GetRevision()}}}}
		if err := s.minions.jobs.FetchRevision(ctx, view); err != nil {
			return nil, err
		}
	}
	// All refreshes together take turns with each job.
	return s.minions.mine.PillarForRefresh(assign.ForClaim(ctx, "mine"), node, source)
}
