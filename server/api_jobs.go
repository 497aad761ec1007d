package server

import (
	"context"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/store"
)

func (a *operatorAPI) SubmitJob(ctx context.Context, request *pb.SubmitJobRequest) (*pb.SubmitJobResponse, error) {
	if err := wire.CheckID("job", request.Id); err != nil {
		return nil, err
	}
	// A repeat must succeed even if its target no longer resolves.
	if known := a.store.Job(request.Id); known != nil && known.User == caller(ctx) && maySee(userOf(ctx), known) && proto.Equal(known.Spec, withoutSet(request.Spec)) {
		return &pb.SubmitJobResponse{Job: known}, nil
	}
	d, err := a.resolve(ctx, request.Spec, request.SetFrom)
	if err != nil {
		return nil, err
	}
	d.job.Id = request.Id
	if err := a.commit(ctx, &storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: d.job, Nodes: d.nodes, Stages: d.stages}}}); err != nil {
		return nil, err
	}
	a.log.Info("job submitted", "job", request.Id, "user", caller(ctx), "nodes", len(d.nodes))
	return &pb.SubmitJobResponse{Job: a.store.Job(request.Id)}, nil
}

func (a *operatorAPI) ListJobs(ctx context.Context, request *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	limit := int(request.Limit)
	if limit <= 0 || limit > maxListed {
		limit = maxListed
	}
	jobs, size := a.store.Jobs(limit), 0
	if user := userOf(ctx); store.IsLimited(user) {
		jobs = slices.DeleteFunc(a.store.Jobs(math.MaxInt), func(job *pb.Job) bool { return !maySee(user, job) })
		jobs = jobs[:min(len(jobs), limit)]
	}
	for i, job := range jobs {
		if size += proto.Size(job); size > wire.MaxMessage/2 {
			return &pb.ListJobsResponse{Jobs: jobs[:i]}, nil
		}
	}
	return &pb.ListJobsResponse{Jobs: jobs}, nil
}
