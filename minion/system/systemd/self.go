package systemd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/store"
)

// signalTimeout is how long the daemon takes no job while it waits for systemd to end it.
const signalTimeout = time.Minute

// Self is the unit that the daemon runs in. Restarting or stopping it would cut a job short, so the job only records
// that on disk, and RunPending does it once the result is safe. A nil *Self is no unit.
type Self struct {
	unit string
	file store.Record[pendingJob]
}

// pendingJob is the restart or stop that has been put off.
type pendingJob struct {
	Job Job `json:"job"`
}

// FindSelf returns the system service that this process runs in, or nil. The record goes in dataDir.
func FindSelf(dataDir store.Dir) *Self {
	cgroups, _ := os.ReadFile("/proc/self/cgroup") // without it, systemd does not run here
	if unit := unitOf(string(cgroups)); unit != "" {
		return &Self{unit, store.RecordIn[pendingJob](dataDir, store.PendingRestart)}
	}
	return nil
}

// unitOf takes the innermost unit, since a container may show the path from its host's root.
func unitOf(cgroups string) (unit string) {
	for line := range strings.Lines(cgroups) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, path, _ := strings.Cut(rest, ":")
		if controller != "" && controller != "name=systemd" {
			continue
		}
		for part := range strings.SplitSeq(path, "/") {
			switch {
			case strings.HasPrefix(part, "user@"): // what follows belongs to another manager
				return ""
			case strings.HasSuffix(part, ".scope"):
				unit = ""
			case strings.HasSuffix(part, ".service"):
				unit = strings.TrimPrefix(part, "_")
			}
		}
	}
	return unit
}

// Is reports whether a unit, by its full name, is the daemon's.
func (s *Self) Is(unit string) bool { return s != nil && s.unit == unit }

// JobOf returns the job of a command line that does nothing but restart or stop the unit.
func (s *Self) JobOf(command string) (Job, bool) {
	if s == nil || !strings.Contains(command, strings.TrimSuffix(s.unit, ".service")) {
		return "", false
	}
	const (
		folder = `(?:sudo )?(?:(?:/usr)?/s?bin/)?`
		verb   = `(?:(?:try-)?(restart)|(stop))`
		option = `(?: --no-block)?`
	)
	name := regexp.QuoteMeta(strings.TrimSuffix(s.unit, ".service")) + `(?:\.service)?`
	pattern := regexp.MustCompile(`^(?:` + folder + `systemctl daemon-reload ?(?:&&|;) ?)?` + folder +
		`(?:systemctl` + option + ` ` + verb + option + ` ` + name + option + `|service ` + name + ` ` + verb + `)$`)
	line := strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimSpace(command), "\n", ";")), " ")
	if match := pattern.FindStringSubmatch(line); match != nil {
		return Job(strings.Join(match[1:], "")), true
	}
	return "", false
}

// Describe says what Action does.
func (s *Self) Describe(job Job) string {
	return fmt.Sprintf("%s runs this job, so its %s comes last, once the result is saved", s.unit, job)
}

// Action puts off a job, and tells later states what it will leave.
func (s *Self) Action(job Job) host.Action {
	assume := func(facts host.Facts) { facts.Assume(Switch{s.unit, Active}, Setting{On: job != Stop}) }
	undo := host.KnownInverses(host.Inverse{Kind: host.UnitActive, Name: s.unit, Was: WasOn, Job: string(job)})
	return host.Action{Predict: assume, Undo: undo, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		if err := s.Postpone(ctx, job); err != nil {
			return host.Outcome{Unchanged: true}, err
		}
		assume(live.Facts)
		return host.Outcome{}, nil
	}}
}

// Postpone records a job in place of any earlier one. A start can only follow a stop that was put off, so it is a restart.
func (s *Self) Postpone(ctx context.Context, job Job) error {
	if job != Stop {
		job = Restart
	}
	if _, err := s.read(); durable.IsNewer(err) {
		return err
	}
	manager, err := s.prepare(ctx, job)
	if err != nil {
		return err
	}
	manager.Close()
	return s.file.Write(&pendingJob{job})
}

// prepare has systemd read the unit's files, so that any start from now on uses them, and refuses a restart that
// would leave the node with no minion.
func (s *Self) prepare(ctx context.Context, job Job) (*Manager, error) {
	machine, err := host.New("", nil)
	if err != nil {
		return nil, err
	}
	manager, err := Connect(ctx, machine.View())
	if err != nil {
		return nil, err
	}
	var status Status
	if err = manager.reloadIfNeeded(ctx, machine.View(), s.unit); err == nil {
		status, err = manager.Status(ctx, s.unit)
	}
	if err == nil && job == Restart && !status.Loaded {
		err = fmt.Errorf("%s is not restarted, because systemd cannot load it; see systemctl status %[1]s", s.unit)
	}
	if err != nil {
		manager.Close()
		return nil, err
	}
	return manager, nil
}

// RunPending carries out what this process or an earlier one has put off, and then waits for ctx to end.
// After an error the job is still pending.
func (s *Self) RunPending(ctx context.Context) error {
	job, err := s.read()
	if err != nil || job == "" {
		return err
	}
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), signalTimeout)
	defer cancel()
	if err := s.submit(brief, job); err != nil {
		return fmt.Errorf("cannot %s %s: %w", job, s.unit, err)
	}
	select {
	case <-ctx.Done():
	case <-brief.Done():
	}
	return nil
}

func (s *Self) submit(ctx context.Context, job Job) error {
	manager, err := s.prepare(ctx, job)
	if err != nil {
		return err
	}
	defer manager.Close()
	status, err := manager.Status(ctx, s.unit)
	if err != nil {
		return err
	}
	// The record goes first: one that outlived its restart would cause another, for ever.
	if err := os.Remove(s.file.Path); err != nil {
		return err
	}
	switch {
	case status.active == "deactivating": // somebody else is ending it, and must not be overruled
	case job == Stop:
		_, err = manager.bus.StopUnitContext(ctx, s.unit, "replace", nil)
	default:
		_ = manager.bus.ResetFailedUnitContext(ctx, s.unit) // as for any unit, earlier starts must not count
		_, err = manager.bus.RestartUnitContext(ctx, s.unit, "replace", nil)
	}
	if err != nil {
		return errors.Join(err, s.Postpone(ctx, job))
	}
	return nil
}

func (s *Self) read() (Job, error) {
	if s == nil {
		return "", nil
	}
	pending, err := s.file.Read()
	switch {
	case pending != nil && (pending.Job == Restart || pending.Job == Stop):
		return pending.Job, nil
	case pending != nil, store.Damage(err) != nil:
		return "", fmt.Errorf("%s is damaged; remove it, and restart %s", s.file.Path, s.unit)
	}
	return "", err
}

// RestartIsPending reports whether a restart has been put off.
func (s *Self) RestartIsPending() bool {
	job, _ := s.read() // RunPending reports a damaged record
	return job == Restart
}
