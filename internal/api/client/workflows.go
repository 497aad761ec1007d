package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	pb "kmaster/proto/kmaster/v1"
)

// KindWorkflow is the kind under which a workflow is listed among jobs.
const KindWorkflow Kind = "workflow"

// WorkflowSpec is a workflow to submit.
type WorkflowSpec struct {
	Revision string
	SLS      string
	Set      []string // a:b=value, for the workflow's templates
	Removes  string   // the node that the masters forget if it succeeds; see PlanRemoval
	DryRun   bool
	Wait     time.Duration // how long an offline node has to turn up

	AllowNoPillar, AllowNoStates bool // as in Spec, for each step
}

func (s WorkflowSpec) encode() *pb.WorkflowSpec {
	return &pb.WorkflowSpec{
		Revision: s.Revision, Sls: s.SLS, Set: s.Set, Removes: s.Removes, DryRun: s.DryRun, Wait: durationpb.New(s.Wait),
		AllowNoPillar: s.AllowNoPillar, AllowNoStates: s.AllowNoStates,
	}
}

// Workflow is a workflow as it stands.
type Workflow struct {
	report.Workflow
	Steps    []report.Step // a list of workflows leaves them out
	Position string        // of an open one
	Counts   Counts        // of steps
	Warnings diag.List     // about its file, from a preview
}

func workflowOf(w *pb.Workflow) Workflow {
	spec := w.GetSpec()
	workflow := Workflow{Position: w.GetPosition(), Counts: countsOf(w.GetCounts()), Workflow: report.Workflow{
		SLS: spec.GetSls(), Trigger: w.GetTrigger(),
		Job: report.Job{
			ID: w.GetId(), Status: report.JobStatus(w.GetStatus()), User: w.GetUser(), Revision: spec.GetRevision(),
			DryRun: spec.GetDryRun(), Started: w.GetStarted().AsTime(), Error: w.GetError(),
		},
	}}
	switch {
	case workflow.Status == report.JobPaused:
		workflow.Position = "paused " + workflow.Position
	case workflow.Status == report.JobCancelled && workflow.Position != "":
		workflow.Position = "cancelled, and waiting for the nodes that have started " + workflow.Position
	}
	if w.GetFinished() != nil {
		workflow.Finished = w.Finished.AsTime()
	}
	for _, s := range w.GetSteps() {
		step := report.Step{
			ID: s.Id, SLS: s.Sls, Function: s.Function, Name: s.Name, Target: s.Target, Applies: list(s.Applies),
			Status: report.StepStatus(s.Status), Comment: s.Comment, Job: s.Job, Counts: countsOf(s.Nodes),
		}
		if s.Started != nil {
			step.Started = s.Started.AsTime()
		}
		if s.Finished != nil {
			step.Finished = s.Finished.AsTime()
		}
		workflow.Steps = append(workflow.Steps, step)
	}
	return workflow
}

// AsJob returns the workflow as it is listed among jobs. Its counts are of steps.
func (w Workflow) AsJob() Job {
	return Job{Job: w.Job, Kind: KindWorkflow, SLS: []string{w.SLS}, Argv: []string{}, Counts: w.Counts, Position: w.Position}
}

func problemsOf(problems []*pb.Problem) (list diag.List) {
	for _, p := range problems {
		list = append(list, diag.Problem{Pos: diag.Pos{File: p.File, Line: int(p.Line)}, Message: p.Message})
	}
	return list
}

// ErrNoWorkflow means that an ID is no workflow's. It may be a job's.
var ErrNoWorkflow = errors.New("there is no such workflow")

var errOldMaster = errors.New("this master does not know workflows: upgrade the masters")

// PreviewWorkflow has a master compile a workflow, and count the nodes that each step's target selects now.
// If the file has errors, they are a diag.List.
func (c *Client) PreviewWorkflow(ctx context.Context, spec WorkflowSpec) (Workflow, error) {
	var response *pb.PreviewWorkflowResponse
	err := c.retry(ctx, func(func()) (err error) {
		response, err = c.api.PreviewWorkflow(ctx, &pb.PreviewWorkflowRequest{Spec: spec.encode()})
		if status.Code(err) == codes.Unimplemented {
			return errOldMaster
		}
		return err
	})
	if err != nil {
		return Workflow{}, err
	}
	workflow := workflowOf(response.Workflow)
	workflow.Warnings = problemsOf(response.Warnings)
	return workflow, problemsOf(response.Errors).Err()
}

// SubmitWorkflow is Submit for a workflow.
func (c *Client) SubmitWorkflow(ctx context.Context, spec WorkflowSpec) (Workflow, error) {
	request := &pb.SubmitWorkflowRequest{Id: pki.NewID(), Spec: spec.encode()}
	var response *pb.SubmitWorkflowResponse
	mayHaveStarted := false
	err := c.retry(ctx, func(func()) (err error) {
		response, err = c.api.SubmitWorkflow(ctx, request)
		mayHaveStarted = mayHaveStarted || !wire.IsNoQuorum(err) && slices.Contains(undecided, status.Code(err))
		return err
	})
	if err == nil {
		err = problemsOf(response.Errors).Err()
	}
	switch {
	case err == nil:
		return workflowOf(response.Workflow), nil
	case mayHaveStarted:
		return Workflow{}, &LostError{Job: request.Id, Err: err}
	}
	return Workflow{}, err
}

// ShowWorkflow returns a workflow, or ErrNoWorkflow.
func (c *Client) ShowWorkflow(ctx context.Context, id string) (Workflow, error) {
	var response *pb.ShowWorkflowResponse
	found := true
	err := c.retry(ctx, func(func()) (err error) {
		response, err = c.api.ShowWorkflow(ctx, &pb.ShowWorkflowRequest{Id: id})
		found = status.Code(err) != codes.Unimplemented && wire.CodeOf(err) != wire.NoJob
		return err
	})
	if !found {
		return Workflow{}, ErrNoWorkflow
	}
	return workflowOf(response.GetWorkflow()), err
}

// AwaitWorkflow follows a workflow until reached says so, or until it has finished. It reconnects by itself. If no
// master answers in time the error is a *LostError, and the workflow is as it was last seen.
func (c *Client) AwaitWorkflow(ctx context.Context, w Workflow, reached func(Workflow) bool) (Workflow, error) {
	done := func() bool { return reached(w) || !w.Finished.IsZero() }
	if done() {
		return w, nil
	}
	errReached := errors.New("reached")
	err := c.retryWithin(ctx, c.wait, func(heard func()) error {
		err := receive(ctx, c.api.WatchWorkflow, &pb.WatchWorkflowRequest{Id: w.ID}, func(response *pb.WatchWorkflowResponse) error {
			heard()
			w = workflowOf(response.Workflow)
			if done() {
				return errReached
			}
			return nil
		})
		switch {
		case errors.Is(err, errReached):
			return nil
		case err == nil:
			return status.Error(codes.Unavailable, "the master ended the watch early")
		}
		return err
	})
	return w, lost(w.ID, err)
}

// JobsAndWorkflows is Jobs, with the workflows among them.
func (c *Client) JobsAndWorkflows(ctx context.Context, limit int) ([]Job, error) {
	response, err := call(ctx, c, c.api.ListJobs, &pb.ListJobsRequest{Limit: clamp(limit)})
	jobs := []Job{}
	for _, j := range response.GetJobs() {
		jobs = append(jobs, jobOf(j))
	}
	for _, w := range response.GetWorkflows() {
		// The jobs keep their order, which no master's clock decides.
		at := slices.IndexFunc(jobs, func(job Job) bool { return job.Started.Before(w.GetStarted().AsTime()) })
		if at < 0 {
			at = len(jobs)
		}
		jobs = slices.Insert(jobs, at, workflowOf(w).AsJob())
	}
	if limit > 0 {
		jobs = jobs[:min(len(jobs), limit)]
	}
	return jobs, err
}
