package minion

import (
	"context"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/system/systemd"
)

// self is the daemon's own unit. A staged node has none, as it touches no service.
func (d Daemon) self() *systemd.Self {
	if d.Root != "" {
		return nil
	}
	return systemd.FindSelf(d.DataDir)
}

// settleSelf restarts or stops the daemon if a job has asked for that. No result may be waiting to be saved.
func (d Daemon) settleSelf(ctx context.Context) {
	if err := d.self().Settle(ctx); err != nil {
		d.Log.Error("cannot do what a job has put off, and will try again after the next", "error", err)
	}
}

// execOnSelf puts off an exec that restarts or stops the daemon, and reports whether it is one.
func (d Daemon) execOnSelf(ctx context.Context, argv []string, state *report.State) bool {
	if len(argv) == 3 && argv[1] == "-c" && strings.HasSuffix(argv[0], "sh") {
		argv = argv[2:]
	}
	self := d.self()
	job, ok := self.Asked(strings.Join(argv, " "))
	if !ok {
		return false
	}
	state.Status, state.Comment = report.Changed, self.Describe(job)
	if err := self.Owe(ctx, job); err != nil {
		state.Status, state.Comment = report.Failed, err.Error()
	}
	return true
}
