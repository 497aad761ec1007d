package systemd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

// Job is a request to systemd, named as systemctl names it.
type Job string

// The jobs.
const (
	Start   Job = "start"
	Stop    Job = "stop"
	Restart Job = "restart"
	Reload  Job = "reload"
)

const (
	// defaultSettle is how long a daemon must stay up to count as started.
	defaultSettle = 1500 * time.Millisecond
	pollInterval  = 50 * time.Millisecond
	journalLines  = "15"
)

// Do runs a job to its end, after a daemon-reload if one is needed. Unless the job is Stop, the unit must then
// stay up for the settle time, which may be nil for the default. An error ends with the unit's journal lines.
func (m *Manager) Do(ctx context.Context, view host.View, job Job, name string, settle *time.Duration) error {
	if err := m.reloadIfNeeded(ctx, view, name); err != nil {
		return err
	}
	began := time.Now()
	err := m.run(ctx, job, name)
	if err == nil && job != Stop {
		err = m.verify(ctx, name, settle)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("cannot %s %s: %w%s", job, name, err, journal(ctx, view, name, began))
}

// submit hands a job to systemd. Its result goes to finished, which may be nil.
func (m *Manager) submit(ctx context.Context, job Job, name string, finished chan<- string) error {
	before, err := m.Status(ctx, name)
	if err != nil {
		return err
	}
	submit := map[Job]func(context.Context, string, string, chan<- string) (int, error){
		Start: m.bus.StartUnitContext, Stop: m.bus.StopUnitContext, Restart: m.bus.RestartUnitContext, Reload: m.bus.ReloadUnitContext,
	}[job]
	if job == Start && !before.Stopped() && (before.restarts > 0 || strings.HasPrefix(before.sub, "auto-restart")) {
		submit = m.bus.RestartUnitContext // a start would join the crash loop, and wait out its pause
	}
	if job == Start || job == Restart {
		// Earlier starts must not count against the start limit. This fails only for a unit that has had none.
		_ = m.bus.ResetFailedUnitContext(ctx, name)
	}
	_, err = submit(ctx, name, "replace", finished)
	return err
}

// Queue is Do that neither waits for the job nor checks its result.
func (m *Manager) Queue(ctx context.Context, view host.View, job Job, name string) error {
	if err := m.reloadIfNeeded(ctx, view, name); err != nil {
		return err
	}
	return m.submit(ctx, job, name, nil)
}

func (m *Manager) run(ctx context.Context, job Job, name string) error {
	finished := make(chan string, 1)
	if err := m.submit(ctx, job, name, finished); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s to %s: %w", name, job, context.Cause(ctx))
		case <-time.After(time.Second):
			if !m.bus.Connected() {
				return errors.New("systemd closed the connection before the job ended")
			}
		case result := <-finished:
			if result != "done" {
				return fmt.Errorf("systemd's job ended with the result %q", result)
			}
			return nil
		}
	}
}

func (m *Manager) verify(ctx context.Context, name string, settle *time.Duration) error {
	status, err := m.Status(ctx, name)
	switch {
	case err != nil:
		return err
	case status.unmetCondition && !status.Running():
		return errors.New("systemd skipped it, because one of its conditions is not met")
	case status.oneshot && !status.remains && status.result == "success":
		return nil // it ran to its end, which is all that it does
	}
	wait := time.Duration(0)
	if settle != nil {
		wait = *settle
	} else if path.Ext(name) == ".service" && !status.oneshot {
		wait = defaultSettle
	}
	if status, err = m.watch(ctx, name, status, wait); err == nil && !status.Running() {
		err = fmt.Errorf("it did not stay up, and is now %s (%s)", status.active, status.sub)
	}
	return err
}

// Steady is Status, except that a unit in a crash loop does not pass for running between two crashes.
// To tell, it watches one that systemd has only just restarted.
func (m *Manager) Steady(ctx context.Context, name string) (Status, error) {
	status, err := m.Status(ctx, name)
	if err != nil || status.restarts == 0 {
		return status, err
	}
	return m.watch(ctx, name, status, status.unsettled())
}

// watch returns as soon as the unit is down, or else after the given time.
func (m *Manager) watch(ctx context.Context, name string, first Status, wait time.Duration) (Status, error) {
	status, deadline := first, time.Now().Add(wait)
	for status.Running() && time.Now().Before(deadline) {
		time.Sleep(pollInterval)
		var err error
		if status, err = m.Status(ctx, name); err != nil {
			return status, err
		}
		if status.Running() && status.invocation != first.invocation {
			status.active, status.sub = "activating", "auto-restart" // it went down between two looks
		}
	}
	return status, nil
}

// journal returns what the unit has logged, as lines to end an error with.
func journal(ctx context.Context, view host.View, name string, since time.Time) string {
	query := func(args ...string) string {
		// The failure is reported with or without these lines.
		result, _ := view.Query(ctx, process.Command{Argv: append([]string{"journalctl"}, args...), Timeout: 5 * time.Second})
		return strings.TrimSpace(result.Stdout)
	}
	query("--sync")
	from := fmt.Sprintf("--since=@%d.%06d", since.Unix(), since.Nanosecond()/1000)
	return strings.TrimRight("\n"+query("--unit="+name, from, "--lines="+journalLines, "--output=cat", "--quiet", "--no-pager"), "\n")
}

// Confirm checks that a unit which something else has started stays up for what is left of the settle time.
func Confirm(ctx context.Context, view host.View, name string) error {
	m, err := Connect(ctx, view)
	if err != nil {
		return err
	}
	defer m.Close()
	status, err := m.Status(ctx, name)
	if err != nil || path.Ext(name) != ".service" || status.oneshot {
		return err
	}
	left := status.unsettled()
	if err := m.verify(ctx, name, &left); err != nil {
		return fmt.Errorf("%s was started, but %w%s", name, err, journal(ctx, view, name, status.since))
	}
	return nil
}

// unsettled is what is left of the settle time. The clock may have been set back since the start.
func (s Status) unsettled() time.Duration {
	return min(defaultSettle-time.Since(s.since), defaultSettle)
}
