package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/internal/diag"
	"kmaster/internal/member"
	"kmaster/internal/pki"
	"kmaster/internal/render"
	"kmaster/internal/report"
	"kmaster/internal/value"
	"kmaster/internal/wire"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/filecache"
	"kmaster/minion/process"
	pb "kmaster/proto/kmaster/v1"
)

// fetchPatience is how long a job waits for a master when it needs a file.
const fetchPatience = 5 * time.Minute

func failed(ctx context.Context, err error) report.Node {
	if ctx.Err() != nil {
		return report.Node{Status: report.NodeInterrupted, Errors: diag.List{{Message: "the minion was stopped in mid-job"}}}
	}
	return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
}

func oneState(state report.State) report.Node {
	node := report.Node{States: []report.State{state}}
	node.Settle()
	return node
}

func (w *worker) apply(ctx context.Context, job string, assignment *pb.Assignment, found *value.Dict, upkeep *pb.Upkeep) report.Node {
	pillar, err := wire.DecodeDict(assignment.Pillar)
	if err != nil {
		return failed(ctx, fmt.Errorf("pillar: %w", err))
	}
	files, err := filecache.Load(w.cache, assignment.States, func(hashes []string) error { return w.fetch(ctx, job, hashes) }, w.drift.Pinned)
	if err != nil {
		return failed(ctx, err)
	}
	member.Facts{
		ID: w.ID, Roles: assignment.Roles, Provider: assignment.Provider, Number: int(assignment.Number), Addresses: assignment.Addresses,
	}.Assign(found)
	rendered, undoable := renderedSLS{}, ""
	if assignment.Undoable {
		undoable = job
	}
	node := w.drift.Apply(render.WithTrace(ctx, rendered), job, assignment, rendered, converge.Job{
		States: files, SLS: assignment.Sls, WholeTop: assignment.WholeTop, DryRun: assignment.DryRun,
		Grains: found, Pillar: pillar, Root: w.Root, DataDir: w.DataDir, Self: w.self(), Undoable: undoable,
		Prune: assignment.Prune, SavePlan: assignment.SavePlan, Plan: planOf(assignment),
		Timeout: assignment.StateTimeout.AsDuration(), Progress: w.agenda.progress, Mine: w.mine(job),
		Authority: &authority{w, job, pki.Entitlements{Entitlements: assignment.Entitlements}, upkeep},
	})
	upkeep.OnFleetChange = rendered.among(files, assignment.OnFleetChange)
	if len(assignment.Sls) == 0 {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "the top file gives this node nothing"})
	}
	if err := files.Trim(); err != nil {
		w.Log.Warn("cannot trim the file cache", "error", err)
	}
	return node
}

func (w *worker) fetch(ctx context.Context, job string, hashes []string) error {
	patience, cancel := context.WithCancel(ctx)
	defer cancel()
	giveUp := time.AfterFunc(fetchPatience, cancel)
	defer giveUp.Stop()
	retrying := false
	err := w.persist(patience, func() error {
		if retrying {
			hashes = slices.DeleteFunc(hashes, w.cache.Intact)
		}
		retrying = true
		stream, err := w.api.FetchBlobs(patience, &pb.FetchBlobsRequest{Job: job, Hashes: hashes})
		if err != nil {
			return err
		}
		return w.cache.Receive(func() (*pb.BlobChunk, error) {
			response, err := stream.Recv()
			if err == nil {
				giveUp.Reset(fetchPatience)
			}
			return response.GetChunk(), err
		})
	})
	if answer, remote := status.FromError(err); !remote {
		return fmt.Errorf("fetch files from the master: %w", err)
	} else if err != nil {
		return errors.New("fetch files from the master: " + answer.Message())
	}
	return nil
}

func (w *worker) exec(ctx context.Context, exec *pb.Exec) report.Node {
	state := report.State{ID: "exec", Function: "cmd.run", Name: strings.Join(exec.Argv, " ")}
	if w.Root != "" {
		state.Status, state.Comment = report.Skipped, "nothing is run on a node that is staged under --root"
		return oneState(state)
	}
	if w.execOnSelf(ctx, exec.Argv, &state) {
		return oneState(state)
	}
	w.agenda.progress(0, 1, state.Name)
	timeout, began := cmp.Or(exec.Timeout.AsDuration(), engine.DefaultTimeout), time.Now()
	result, err := process.Run(ctx, process.Command{Argv: exec.Argv, Timeout: timeout})
	state.Started, state.DurationMS = began, float64(time.Since(began).Microseconds())/1000
	state.Changes = report.Changes{"stdout": result.Stdout, "stderr": result.Stderr, "retcode": result.Code}
	switch {
	case err != nil && ctx.Err() != nil:
		return failed(ctx, err)
	case err != nil:
		state.Status, state.Comment, state.Changes = report.Failed, err.Error(), nil
	case result.TimedOut:
		state.Status, state.Comment = report.Failed, fmt.Sprintf("timed out after %s", timeout)
	case result.Code != 0:
		state.Status, state.Comment = report.Failed, fmt.Sprintf("exited with code %d", result.Code)
	default:
		state.Status = report.Changed
	}
	return oneState(state)
}
