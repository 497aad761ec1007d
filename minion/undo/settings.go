package undo

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/system/systemd"
)

// unitTimeout bounds the work on one unit, so that one which hangs does not keep the others down.
const unitTimeout = 5 * time.Minute

// firstSettings returns each setting as the run first found it, with the strongest job that it was given.
// A unit takes its place in the order from its first job.
func firstSettings(all []setting) []*setting {
	var first []*setting
	index := map[host.Inverse]*setting{}
	for _, s := range all {
		key := host.Inverse{Kind: s.Kind, Name: s.Name}
		switch known := index[key]; {
		case known == nil:
			index[key], first = &s, append(first, &s)
		case s.Job != "" && known.Job == "":
			known.Job, known.State = s.Job, s.State
			first = append(slices.DeleteFunc(first, func(other *setting) bool { return other == known }), known)
		case s.Job != "" && known.Job == string(systemd.Reload):
			known.Job = s.Job
		}
	}
	return first
}

// revertSettings takes back, newest first, what needs the job's own files: a unit is stopped by the commands that it was started with.
func (u *undoer) revertSettings(ctx context.Context, settings []*setting) {
	for _, s := range slices.Backward(settings) {
		switch {
		case s.Kind == host.KernelParameter:
			u.resetParameter(s)
		case s.Kind == host.FirewallTable:
			u.revertFirewall(ctx, s)
		case s.Kind == host.UnitActive && s.Was == systemd.WasOff && !u.Self.Is(s.Name):
			u.onUnit(ctx, s, stop)
		case s.Kind == host.UnitAtBoot && s.Was == systemd.WasOff:
			u.onUnit(ctx, s, resetEnablement)
		}
		u.reloads = u.reloads || s.Kind != host.KernelParameter && s.Kind != host.FirewallTable
	}
}

// restartUnits repeats the restarts and reloads in their order, now that the files are back.
func (u *undoer) restartUnits(ctx context.Context, settings []*setting) {
	if u.reloads {
		u.onUnit(ctx, &setting{Shown: "systemd"}, func(ctx context.Context, m *systemd.Manager, _ *host.Live, _ *setting) (string, error) {
			return "Reload its units", m.Reload(ctx)
		})
	}
	for _, s := range settings {
		switch {
		case s.Kind == host.UnitAtBoot && s.Was != systemd.WasOff:
			u.onUnit(ctx, s, resetEnablement)
		case s.Kind != host.UnitActive || s.Was == systemd.WasOff:
		case !u.Self.Is(s.Name):
			u.onUnit(ctx, s, restartUnit)
		case s.Job != "":
			u.note("service", s.Shown, "Restart it last, once the result is saved", u.Self.Postpone(ctx, systemd.Restart))
		}
	}
}

// unitChange returns what it did, or tried to, as an imperative; or nothing if there was no need.
type unitChange func(context.Context, *systemd.Manager, *host.Live, *setting) (string, error)

func (u *undoer) onUnit(ctx context.Context, s *setting, change unitChange) {
	ctx, cancel := context.WithTimeout(ctx, unitTimeout)
	defer cancel()
	done := "Reach systemd"
	draft := u.machine.Draft()
	draft.Act(host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		manager, err := systemd.Connect(ctx, live.View)
		if err == nil {
			defer manager.Close()
			done, err = change(ctx, manager, live, s)
		}
		return host.Outcome{}, err
	}})
	_, err := u.machine.Accept(ctx, draft, 0)
	switch {
	case err != nil && s.Name == "" && len(u.settings) == 0 && !systemd.Booted(u.machine.View()):
		// Unit files were written on a machine that systemd does not run.
	case err != nil:
		// The unit's log lines are left out: they may quote a secret of the old files, which nothing here can mask.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		if s.Name != "" {
			cause = strings.ReplaceAll(cause, s.Name, s.Shown)
		}
		u.note("service", s.Shown, done, errors.New(cause))
		if s.State.Reacts {
			u.postponed = append(u.postponed, s.State.Reactor)
		}
	case done != "":
		u.note("service", s.Shown, done, nil)
		u.reacted[s.State.Reactor] = u.reacted[s.State.Reactor] || s.Job != "" && s.Was != systemd.WasOff
	}
}

func stop(ctx context.Context, m *systemd.Manager, live *host.Live, s *setting) (string, error) {
	status, err := m.Status(ctx, s.Name)
	if err == nil && !status.Stopped() {
		err = m.Do(ctx, live.View, systemd.Stop, s.Name, nil)
	}
	m.ForgetFailure(ctx, s.Name)
	return "Stop it", err
}

func resetEnablement(ctx context.Context, m *systemd.Manager, live *host.Live, s *setting) (string, error) {
	changed, err := m.RestoreEnablement(ctx, live, s.Name, s.Was)
	switch {
	case !changed && err == nil:
		return "", nil
	case s.Was == systemd.WasOff:
		return "Disable it", err
	}
	return "Enable it", err
}

func restartUnit(ctx context.Context, m *systemd.Manager, live *host.Live, s *setting) (string, error) {
	unit, unitErr := systemd.ReadUnit(live.View, s.Name)
	status, err := m.Status(ctx, s.Name)
	job := systemd.Restart
	switch err = errors.Join(unitErr, err); {
	case err != nil:
		return "Restart it", err
	case s.Job == "" && status.Running():
		return "", nil // it only depends on a unit that had a job
	case unit.File == "" && !status.Loaded:
		return stop(ctx, m, live, s) // the job brought it, and a command started it
	case !status.Running():
		job = systemd.Start
	case s.Job == string(systemd.Reload) && unit.CanReload():
		job = systemd.Reload
	}
	done := strings.ToUpper(string(job[:1])) + string(job[1:]) + " it"
	if err = m.Do(ctx, live.View, job, s.Name, nil); err != nil && s.Was == systemd.WasUnsteady {
		return done + ". It does not stay up, as it did not before the job", nil
	}
	return done, err
}

func readParameter(at string) (string, error) {
	text, err := os.ReadFile(at)
	return strings.Join(strings.Fields(string(text)), " "), err
}

func (u *undoer) resetParameter(s *setting) {
	now, err := readParameter(s.Name)
	switch left, known := u.leftSet[s.Name]; {
	case host.IsMissing(err), err == nil && now == s.Was && (!known || left == s.Was):
		return
	case err != nil, now == s.Was:
	case known && now != left:
		err = errChangedByOthers
	default:
		err = os.WriteFile(s.Name, []byte(s.Was+"\n"), 0)
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	u.note("sysctl", s.Shown, "Restore its value", err)
}
