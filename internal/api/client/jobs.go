package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/arguments"
	pb "kmaster/proto/kmaster/v1"
)

// Kind is what a job does.
type Kind string

// The kinds of job.
const (
	Apply Kind = "apply"
	Call  Kind = "call"
	Copy  Kind = "copy"
	Exec  Kind = "exec"
	Ping  Kind = "ping"
)

// Spec is a job to submit.
type Spec struct {
	Kind        Kind
	Target      string        // a compound expression; empty means every node
	Wait        time.Duration // how long an offline node has to turn up
	SkipOffline bool
	Timeout     time.Duration // of each state, or of the program; 0 is the default
	Rollout     Rollout

	// For Apply.
	Revision string
	SLS      []string // empty means the top file
	Set      []string // a:b=value
	SetFrom  uint64   // takes the Set of an earlier apply: see ChooseRollback
	GoesBack bool     // it is a rollback
	Choice   string   // see ChooseRollback
	DryRun   bool
	Prune    bool
	SavePlan bool   // the dry run can serve as a plan
	Plan     string // the ID of such a dry run, to which the nodes are held

	AllowNoPillar bool // nodes may lose their pillar
	AllowNoStates bool // nodes may be left with no state

	// For Exec. For a shell, pass sh -c.
	Argv []string

	// For Call; see wire.NewCall. Timeout and DryRun count too.
	Call *pb.Call

	// For Copy, whose job FollowCopy must follow. Timeout counts too.
	Copy *pb.Copy
}

func (s Spec) encode() *pb.JobSpec {
	spec := &pb.JobSpec{Target: s.Target, Wait: durationpb.New(s.Wait), SkipOffline: s.SkipOffline}
	switch s.Kind {
	case Apply:
		spec.Work = &pb.JobSpec_Apply{Apply: &pb.Apply{
			Revision: s.Revision, Sls: s.SLS, Set: s.Set, DryRun: s.DryRun, StateTimeout: durationpb.New(s.Timeout),
			Prune: s.Prune, SavePlan: s.SavePlan, Plan: s.Plan, GoesBack: s.GoesBack, Choice: s.Choice,
			AllowNoPillar: s.AllowNoPillar, AllowNoStates: s.AllowNoStates,
		}}
	case Call:
		asked := proto.CloneOf(s.Call)
		asked.Timeout, asked.DryRun = durationpb.New(s.Timeout), s.DryRun
		spec.Work = &pb.JobSpec_Call{Call: asked}
	case Copy:
		asked := proto.CloneOf(s.Copy)
		asked.Timeout = durationpb.New(s.Timeout)
		spec.Work = &pb.JobSpec_Copy{Copy: asked}
	case Exec:
		spec.Work = &pb.JobSpec_Exec{Exec: &pb.Exec{Argv: s.Argv, Timeout: durationpb.New(s.Timeout)}}
	case Ping:
		spec.Work = &pb.JobSpec_Ping{Ping: &pb.Ping{}}
	}
	wire.SetRollout(spec, s.Rollout.encode())
	return spec
}

// Counts says how many of a job's nodes have each status.
type Counts map[report.NodeStatus]int

// Total is the number of nodes.
func (c Counts) Total() (total int) {
	for _, count := range c {
		total += count
	}
	return total
}

func countsOf(nodes map[string]int32) Counts {
	counts := Counts{}
	for status, count := range nodes {
		counts[report.NodeStatus(status)] = int(count)
	}
	return counts
}

// Job is the head of a job's report, and what was asked for.
type Job struct {
	report.Job
	Kind     Kind     `json:"kind"`
	Target   string   `json:"target"`
	SLS      []string `json:"sls"`
	Argv     []string `json:"argv"` // of a call: the function, and its arguments as words; of a copy: "to" or "from", and the path
	Counts   Counts   `json:"counts"`
	LeftOut  int      `json:"left_out"` // offline nodes that SkipOffline left out
	Position string   `json:"position"` // of an open job: its stage, or what it waits for
}

func jobOf(j *pb.Job) Job {
	apply, exec := j.GetSpec().GetApply(), j.GetSpec().GetExec()
	job := Job{
		Job: report.Job{
			ID: j.GetId(), Status: report.JobStatus(j.GetStatus()), User: j.GetUser(),
			Revision: apply.GetRevision(), DryRun: apply.GetDryRun(), Started: j.GetStarted().AsTime(), Error: j.GetError(),
		},
		Kind: Ping, Target: j.GetSpec().GetTarget(), SLS: list(apply.GetSls()), Argv: list(exec.GetArgv()),
		Counts: countsOf(j.GetNodes()), LeftOut: int(j.GetLeftOut()), Position: j.GetPosition(),
	}
	if apply != nil {
		job.Kind = Apply
	} else if exec != nil {
		job.Kind = Exec
	} else if asked := j.GetSpec().GetCopy(); asked != nil {
		job.Kind, job.Argv = Copy, []string{"from", asked.Path}
		if asked.ToNode {
			job.Argv[0] = "to"
		}
	} else if asked := j.GetSpec().GetCall(); asked != nil {
		args, keywords, _ := wire.CallArguments(asked) // the master has checked them
		job.Kind, job.DryRun, job.Argv = Call, asked.DryRun, append([]string{asked.Function}, arguments.ToWords(args, keywords)...)
	}
	if j.GetFinished() != nil {
		job.Finished = j.Finished.AsTime()
	}
	return job
}

// LostError means that contact was lost after a job was sent, so its outcome is unknown.
type LostError struct {
	Job string
	Err error
}

func (e *LostError) Error() string {
	return fmt.Sprintf("lost contact with the master, so the outcome of job %s is unknown (see `kmaster jobs watch %s`): %v", e.Job, e.Job, e.Err)
}

func (e *LostError) Unwrap() error { return e.Err }

// lost turns the failure to reach a master into a LostError.
func lost(job string, err error) error {
	if errors.Is(err, ErrNoMaster) || errors.Is(err, ErrNoQuorum) || wire.IsMistake(err) {
		return &LostError{Job: job, Err: err}
	}
	return err
}

// Preview is what a job would reach.
type Preview struct {
	Nodes        int           // that match the target
	Offline      int           // of those
	FleetDefault *Revision     // nil if there is none yet
	Running      []Revision    // what the nodes run, wholly or in part
	Steps        []RolloutStep // empty if there are no stages
	Warnings     []string
}

// Preview resolves a job's target and submits nothing. It fails where Submit would, as when no node matches.
// The revision may be left empty; a target that reads the pillar then uses each node's desired state.
func (c *Client) Preview(ctx context.Context, spec Spec) (Preview, error) {
	response, err := call(ctx, c, c.api.PreviewTarget, &pb.PreviewTargetRequest{Spec: spec.encode(), SetFrom: spec.SetFrom})
	preview := Preview{Nodes: int(response.GetNodes()), Offline: int(response.GetOffline()), Warnings: response.GetWarnings()}
	for _, step := range response.GetLegs() {
		preview.Steps = append(preview.Steps, RolloutStep{Name: step.Name, Nodes: int(step.Nodes), Batch: int(step.Batch)})
	}
	for _, r := range response.GetRunning() {
		preview.Running = append(preview.Running, revisionOf(r, response.FleetDefault.GetId()))
	}
	if r := response.GetFleetDefault(); r != nil {
		preview.FleetDefault = new(revisionOf(r, r.Id))
	}
	return preview, err
}

// Submit starts a job, once however often it has to ask. If the request may have arrived, the error is a *LostError.
func (c *Client) Submit(ctx context.Context, spec Spec) (Job, error) {
	request := &pb.SubmitJobRequest{Id: pki.NewID(), Spec: spec.encode(), SetFrom: spec.SetFrom}
	var response *pb.SubmitJobResponse
	mayHaveStarted := false // a try has ended without a word on whether the job was proposed
	err := c.retry(ctx, func(func()) (err error) {
		response, err = c.api.SubmitJob(ctx, request)
		mayHaveStarted = mayHaveStarted || !wire.IsNoQuorum(err) && slices.Contains(undecided, status.Code(err))
		return err
	})
	switch {
	case err == nil:
		return jobOf(response.Job), nil
	case mayHaveStarted: // even after a refusal, since the earlier try may yet be committed
		return Job{}, &LostError{Job: request.Id, Err: err}
	}
	return Job{}, err
}

// undecided are the codes that a call can end with although it took effect.
var undecided = []codes.Code{codes.Unavailable, codes.Canceled, codes.DeadlineExceeded, codes.Internal, codes.Unknown}

// Jobs lists the newest jobs, newest first: at most limit, or 1,000 if that is 0.
func (c *Client) Jobs(ctx context.Context, limit int) ([]Job, error) {
	response, err := call(ctx, c, c.api.ListJobs, &pb.ListJobsRequest{Limit: clamp(limit)})
	jobs := []Job{}
	for _, j := range response.GetJobs() {
		jobs = append(jobs, jobOf(j))
	}
	return jobs, err
}

func clamp(n int) int32 { return int32(max(math.MinInt32, min(n, math.MaxInt32))) }
