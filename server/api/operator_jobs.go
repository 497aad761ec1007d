package api

import (
	"context"
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
	"kmaster/server/targeting"
)

func (s *operatorService) SubmitJob(ctx context.Context, request *pb.SubmitJobRequest) (*pb.SubmitJobResponse, error) {
	job, err := s.jobs.Submit(ctx, request)
	return &pb.SubmitJobResponse{Job: job}, err
}

func (s *operatorService) PreviewTarget(ctx context.Context, request *pb.PreviewTargetRequest) (*pb.PreviewTargetResponse, error) {
	d, err := s.jobs.Draft(ctx, request)
	if err != nil {
		return nil, err
	}
	return &pb.PreviewTargetResponse{
		Nodes: int32(d.Matched), Offline: int32(d.Offline), FleetDefault: s.store.Revision(s.store.FleetDefault()),
		Running: s.store.RevisionsOn(targeting.IDs(d.Nodes)), Legs: s.store.PreviewSteps(d.Stages, d.Job.Spec), Warnings: d.Warnings,
	}, nil
}

func (s *operatorService) ChooseRollback(ctx context.Context, request *pb.ChooseRollbackRequest) (*pb.ChooseRollbackResponse, error) {
	return s.jobs.ChooseRollback(ctx, request)
}

func (s *operatorService) SteerJob(ctx context.Context, request *pb.SteerJobRequest) (*pb.SteerJobResponse, error) {
	record := s.store.WorkflowRecord(request.Id)
	isWorkflow := record != nil && auth.MaySeeWorkflow(auth.User(ctx), record)
	if err := auth.CheckJob(ctx, s.store, request.Id); err != nil && !isWorkflow {
		return nil, err
	}
	if err := wire.CheckID("request", request.Request); err != nil {
		return nil, err
	}
	if _, known := pb.SteerJobRequest_Action_name[int32(request.Action)]; !known || request.Action == pb.SteerJobRequest_ACTION_UNSPECIFIED {
		return nil, errors.New("a job can only be cancelled, paused or resumed")
	}
	if s.store.Job(request.Id) == nil && !isWorkflow {
		return nil, fsm.NoJob(request.Id)
	}
	if err := auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_SteerJob{SteerJob: request}}); err != nil {
		return nil, err
	}
	workflow, err := s.jobs.ShowWorkflow(request.Id)
	return &pb.SteerJobResponse{Job: s.store.Job(request.Id), Workflow: workflow}, err
}

func (s *operatorService) ListJobs(ctx context.Context, request *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	limit := int(request.Limit)
	if limit <= 0 || limit > maxListed {
		limit = maxListed
	}
	workflows := s.store.Workflows(limit, func(record *storepb.Workflow) bool { return auth.MaySeeWorkflow(auth.User(ctx), record) })
	jobs, size := s.store.Jobs(limit), proto.Size(&pb.ListJobsResponse{Workflows: workflows})
	if user := auth.User(ctx); fsm.IsLimited(user) {
		jobs = slices.DeleteFunc(s.store.Jobs(math.MaxInt), func(job *pb.Job) bool { return !auth.MaySee(user, job) })
		jobs = jobs[:min(len(jobs), limit)]
	}
	for i, job := range jobs {
		size += proto.Size(job)
		if size > wire.MaxMessage/2 {
			return &pb.ListJobsResponse{Jobs: jobs[:i], Workflows: workflows}, nil
		}
	}
	return &pb.ListJobsResponse{Jobs: jobs, Workflows: workflows}, nil
}
