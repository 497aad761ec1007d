package minion

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/minion/engine"
	"kmaster/minion/system/process"
	pb "kmaster/proto/kmaster/v1"
)

func oneState(state report.State) report.Node {
	node := report.Node{States: []report.State{state}}
	node.Settle()
	return node
}

func (w *worker) exec(ctx context.Context, exec *pb.Exec) report.Node {
	state := report.State{ID: report.ExecID, Function: report.ExecFunction, Name: strings.Join(exec.Argv, " "), PrivateChanges: true}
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
