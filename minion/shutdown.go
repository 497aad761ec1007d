package minion

import (
	"context"
	"fmt"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/wait"
	"kmaster/minion/store/jobs"
	"kmaster/minion/system/boot"
)

// This file notices a shutdown that comes in the course of a job by any means, such as `systemctl reboot`.

// commandGrace is how long the running state may go on once a shutdown stops the minion. The command that has started
// the shutdown must be seen to succeed.
const commandGrace = 5 * time.Second

// machine returns nil for a node whose jobs never reboot it, such as one that is staged.
func (d Daemon) machine() boot.Machine {
	if d.Root != "" {
		return nil
	}
	return d.Machine
}

// shutdownWatch is the engine.Shutdown of one job.
type shutdownWatch struct {
	machine  boot.Machine
	stopping <-chan struct{} // the minion is
	before   time.Time       // a shutdown that was scheduled before the job, and is none of its business
}

// watchShutdown returns the context of a job's work, and a function to call once that has ended.
func (w *worker) watchShutdown(ctx context.Context) (context.Context, func()) {
	machine := w.machine()
	if machine == nil {
		return ctx, func() {}
	}
	w.shutdown = &shutdownWatch{machine: machine, stopping: ctx.Done(), before: machine.Scheduled()}
	if ctx.Err() != nil {
		return ctx, func() {}
	}
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if machine.ShuttingDown(work) {
			_ = wait.Sleep(work, commandGrace) // the work may end sooner
		}
		cancel()
	})
	return work, func() { stop(); cancel() }
}

// Begun implements engine.Shutdown.
func (s *shutdownWatch) Begun(afterCommand bool) bool {
	select {
	case <-s.stopping:
	default:
		if !afterCommand {
			return false
		}
	}
	return s.machine.ShuttingDown(context.Background())
}

// Scheduled implements engine.Shutdown.
func (s *shutdownWatch) Scheduled() bool {
	at := s.scheduledByJob()
	return !at.IsZero() && time.Until(at) <= wire.MaxRebootDelay
}

func (s *shutdownWatch) scheduledByJob() time.Time {
	if at := s.machine.Scheduled(); !at.Equal(s.before) {
		return at
	}
	return time.Time{}
}

// due returns when the node shuts down, or zero if no job need wait for that.
func (s *shutdownWatch) due() time.Time {
	if at := s.scheduledByJob(); !at.IsZero() && time.Until(at) <= wire.MaxRebootDelay {
		return at
	}
	if s.Begun(true) {
		return time.Now()
	}
	return time.Time{}
}

// holdForShutdown keeps back the result of a job whose node is about to go down, so that the job waits for the node.
func (w *worker) holdForShutdown(record *jobs.Record) {
	if w.shutdown == nil || record.Phase == jobs.Rebooting || w.records.Get(record.Job) != record {
		return
	}
	if due := w.shutdown.due(); !due.IsZero() {
		w.beginReboot(record, jobs.Reboot{Due: due, Timeout: wire.DefaultRebootTimeout})
	} else if at := w.shutdown.scheduledByJob(); !at.IsZero() {
		amend(record, func(node *report.Node) {
			node.Warnings = append(node.Warnings, diag.Problem{Message: fmt.Sprintf(
				"the node will shut down at %s, and the job does not wait for that, as it is more than an hour away", at.UTC().Format(time.RFC3339))})
		})
		w.save(record)
	}
}
