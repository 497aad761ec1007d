package minion

import (
	"cmp"
	"context"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
	"kmaster/minion/call"
	"kmaster/minion/converge"
	"kmaster/minion/drift"
	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
	"kmaster/minion/state"
	"kmaster/minion/store/jobs"
	pb "kmaster/proto/kmaster/v1"
)

// call performs a call that was claimed. For the others, see link_calls.go.
func (w *worker) call(ctx context.Context, job string, assignment *pb.CallAssignment, found nodeGrains) *jobs.Record {
	record := jobs.New(job)
	if !w.begin(ctx, record) {
		return record
	}
	node, reboot := w.runCall(ctx, record, assignment, found)
	if reboot != nil {
		record.Result = wire.EncodeResult(node)
		w.beginReboot(record, w.rebootFor(reboot))
		return record
	}
	w.Log.Info("job ended", "job", job, "status", node.Status)
	w.end(record, wire.EncodeResult(node), false)
	return record
}

// runCall also returns the reboot that the function has asked for, or nil.
func (w *worker) runCall(ctx context.Context, record *jobs.Record, assignment *pb.CallAssignment, found nodeGrains) (report.Node, *state.Reboot) {
	function, err := functionOf(assignment.Call)
	if err = cmp.Or(err, found.err); err != nil {
		return failed(ctx, err), nil
	}
	w.queue.progress(0, 1, function.Name)
	if node, isPostponed := w.callOnOwnUnit(ctx, function, assignment.Call); isPostponed {
		return node, nil
	}
	job, master := w.jobWithoutTree(assignment, found.values), &masterClient{worker: w, job: record.Job}
	if assignment.Inputs.GetStates() != "" {
		withTree, files, err := w.prepareApply(ctx, master, assignment.Inputs, found)
		if err != nil {
			return failed(ctx, err), nil
		}
		defer func() {
			if err := files.Trim(); err != nil {
				w.Log.Warn("cannot trim the file cache", "error", err)
			}
		}()
		job.States, job.Pillar, job.Authority = withTree.States, withTree.Pillar, withTree.Authority
	}
	job.Mine, job.Events, job.Self = master.mine(&drift.Apply{}), master.events(), w.ownUnit()
	job.MineStore, job.MinePillar = master.mineStore(), master.minePillar
	if !function.ReadsOnly() {
		laterGrains := job.WatchGrains()
		defer func() {
			if laterGrains() != nil {
				w.sendGrains(ctx)
			}
		}()
	}
	job.Reboots, job.MayBegin = w.rebootsOf(record, false), w.claimed.confirm
	job.Reboots.Shutdown = nil // a call has nothing to go on with
	if function.ChangesByStates() && !job.Mode.IsDry() {
		return w.callStates(ctx, record.Job, function, job, assignment.Inputs), nil
	}
	outcome := function.RunForReboot(ctx, job)
	return outcome.Node, outcome.Reboot
}

// callStates keeps drift repair and the master's own jobs from taking back what a call's states change.
func (w *worker) callStates(ctx context.Context, id string, function *call.Call, job converge.Job, inputs *pb.Assignment) report.Node {
	tracked, err := w.drift.BeforeCall(ctx, id, inputs, job.Grains)
	if err != nil {
		return drift.NotRun(ctx, err)
	}
	job.Origin = hotfix.Origin{Local: true, Call: true}
	if function.RepeatsTree() {
		job.Origin.Inputs = originOf(id, inputs).Inputs
	}
	outcome := function.RunForReboot(ctx, job)
	if !function.RepeatsTree() {
		outcome.Rendered = nil
	}
	if err := tracked.After(outcome.Node, outcome.Rendered); err != nil {
		outcome.Warnings = append(outcome.Warnings, diag.Problem{Message: "drift repair stays held: " + err.Error()})
	}
	return outcome.Node
}

// functionOf refuses a call that was not sent with what its function needs, as by a client of another release.
func functionOf(asked *pb.Call) (*call.Call, error) {
	args, keywords, err := wire.CallArguments(asked)
	if err != nil {
		return nil, err
	}
	function, err := call.NewOrPython(asked.GetFunction(), args, keywords)
	switch {
	case err != nil:
		return nil, err
	case asked.ReadsOnly && !function.ReadsOnly():
		return nil, fmt.Errorf("nothing was run, because the call is marked as one that only reads, and %s may change this node", function.Name)
	case asked.WithoutTree && function.UsesTree():
		return nil, fmt.Errorf("nothing was run, because the call is marked as one that needs no tree, and %s needs it on this node", function.Name)
	}
	return function, nil
}

// jobWithoutTree returns the setting of a call that has no pillar and no files. It adds the master's grains to the node's.
func (d Daemon) jobWithoutTree(assignment *pb.CallAssignment, grains *value.Dict) converge.Job {
	inputs := assignment.GetInputs()
	nodefacts.Facts{
		ID: d.ID, Roles: inputs.GetRoles(), Provider: inputs.GetProvider(), Number: int(inputs.GetNumber()), Addresses: inputs.GetAddresses(),
	}.Assign(grains)
	job := converge.Job{Grains: grains, GrainsFile: d.GrainsFile, Root: d.Root, DataDir: d.DataDir, Timeout: assignment.Call.Timeout.AsDuration()}
	job.Python = d.Python
	if assignment.Call.DryRun {
		job.Mode = engine.DryRun
	}
	return job
}

// callOnOwnUnit puts off a command that restarts or stops the daemon, as for an exec.
func (d Daemon) callOnOwnUnit(ctx context.Context, function *call.Call, asked *pb.Call) (report.Node, bool) {
	var state report.State
	line, isCommand := function.CommandLine()
	if !isCommand || asked.DryRun || d.Root != "" || !d.execOnOwnUnit(ctx, []string{line}, &state) {
		return report.Node{}, false
	}
	node := report.Node{Status: report.NodeChanged, Warnings: diag.List{{Message: state.Comment}}}
	if state.Status == report.Failed {
		node = report.Node{Status: report.NodeFailed, Errors: node.Warnings}
	}
	return node, true
}
