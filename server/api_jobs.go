package server

import (
	"context"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

func (a *operatorAPI) SubmitJob(ctx context.Context, request *pb.SubmitJobRequest) (*pb.SubmitJobResponse, error) {
	if err := wire.CheckID("job", request.Id); err != nil {
		return nil, err
	}
	// A repeat must succeed even if its target no longer resolves.
	if known := a.repeated(ctx, request); known != nil {
		return &pb.SubmitJobResponse{Job: known}, nil
	}
	d, err := a.resolve(ctx, request.Spec, request.SetFrom)
	if err != nil {
		return nil, err
	}
	d.job.Id = request.Id
	if err := a.sealExec(ctx, d.job, d.nodes); err != nil {
		return nil, err
	}
	if err := a.commit(ctx, &storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: d.job, Nodes: d.nodes, Stages: d.stages}}}); err != nil && a.repeated(ctx, request) == nil {
		return nil, err
	}
	a.log.Info("job submitted", "job", request.Id, "user", caller(ctx), "nodes", len(d.nodes))
	return &pb.SubmitJobResponse{Job: a.store.Job(request.Id)}, nil
}

// repeated returns the job that a request has started already, or nil. The state machine cannot tell that of an exec
// with sealed arguments, which differ each time that they are sealed.
func (a *operatorAPI) repeated(ctx context.Context, request *pb.SubmitJobRequest) *pb.Job {
	known := a.store.Job(request.Id)
	if known == nil || known.User != caller(ctx) || !maySee(userOf(ctx), known) {
		return nil
	}
	spec := proto.CloneOf(known.Spec)
	if exec, err := a.catalog.OpenExec(spec.GetExec()); err == nil && exec != nil {
		spec.Work = &pb.JobSpec_Exec{Exec: exec}
	}
	if !proto.Equal(spec, withoutSet(request.Spec)) {
		return nil
	}
	return known
}

func (a *operatorAPI) ListJobs(ctx context.Context, request *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	limit := int(request.Limit)
	if limit <= 0 || limit > maxListed {
		limit = maxListed
	}
	jobs, size := a.store.Jobs(limit), 0
	if user := userOf(ctx); fsm.IsLimited(user) {
		jobs = slices.DeleteFunc(a.store.Jobs(math.MaxInt), func(job *pb.Job) bool { return !maySee(user, job) })
		jobs = jobs[:min(len(jobs), limit)]
	}
	for i, job := range jobs {
		size += proto.Size(job)
		if size > wire.MaxMessage/2 {
			return &pb.ListJobsResponse{Jobs: jobs[:i]}, nil
		}
	}
	return &pb.ListJobsResponse{Jobs: jobs}, nil
}
