package minion

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/minion/engine"
	"kmaster/minion/store/jobs"
	"kmaster/minion/system/process"
	pb "kmaster/proto/kmaster/v1"
)

// exec performs a job that runs one command.
func (w *worker) exec(ctx context.Context, job string, exec *pb.Exec) *jobs.Record {
	record := jobs.New(job)
	if w.begin(ctx, record) {
		node := w.runCommand(ctx, exec)
		w.Log.Info("job ended", "job", job, "status", node.Status)
		w.end(record, wire.EncodeResult(node), false)
	}
	return record
}

func oneState(state report.State) report.Node {
	node := report.Node{States: []report.State{state}}
	node.DeriveStatus()
	return node
}

func (w *worker) runCommand(ctx context.Context, exec *pb.Exec) report.Node {
	state := report.State{ID: report.ExecID, Function: report.ExecFunction, Name: strings.Join(exec.Argv, " "), PrivateChanges: true}
	if w.Root != "" {
		state.Status, state.Comment = report.Skipped, "nothing is run on a node that is staged under --root"
		return oneState(state)
	}
	if w.execOnOwnUnit(ctx, exec.Argv, &state) {
		return oneState(state)
	}
	w.queue.progress(0, 1, state.Name)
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

// execOnOwnUnit puts off an exec that restarts or stops the daemon, and reports whether it is one.
func (d Daemon) execOnOwnUnit(ctx context.Context, argv []string, state *report.State) bool {
	if len(argv) == 3 && argv[1] == "-c" && strings.HasSuffix(argv[0], "sh") {
		argv = argv[2:]
	}
	unit := d.ownUnit()
	job, ok := unit.JobOf(strings.Join(argv, " "))
	if !ok {
		return false
	}
	state.Status, state.Comment = report.Changed, unit.Describe(job)
	if err := unit.Postpone(ctx, job); err != nil {
		state.Status, state.Comment = report.Failed, err.Error()
	}
	return true
}
