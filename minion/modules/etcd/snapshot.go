package etcd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

type snapshot struct {
	Name   string        `arg:"name" doc:"The folder, which is made for root alone. A snapshot is called NODE-LABEL-TIME.db."`
	Label  string        `arg:"label" doc:"A word for why it was taken."`
	Keep   int           `arg:"keep" doc:"How many of this node's snapshots with that label stay."`
	MaxAge time.Duration `arg:"max_age" doc:"Seconds for which the newest one will do. Without it, every run takes one."`
	connection

	prefix string
}

var labelPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Kind makes a snapshot that is overdue count as drift.
func (s *snapshot) Kind() state.Kind {
	if s.MaxAge > 0 {
		return state.Describes
	}
	return state.Acts
}

func (s *snapshot) Plan(_ context.Context, env *state.Env) (plan state.Plan, err error) {
	if s.Name, err = files.Absolute("name", s.Name); err != nil {
		return plan, err
	}
	switch {
	case !labelPattern.MatchString(s.Label):
		return plan, arguments.Invalid("label", "want up to 63 letters, digits, dots, dashes and underscores, not %q", s.Label)
	case s.Keep < 1:
		return plan, arguments.Invalid("keep", "want at least 1, not %d", s.Keep)
	case env.Host.Staged():
		return plan, host.ErrStaged
	}
	s.prefix = strings.ReplaceAll(value.Str(env.Renderer.Node().Grains.Get("id")), "/", "_") + "-" + s.Label + "-"
	times, err := s.taken()
	if err != nil {
		return plan, err
	}
	plan.Comment = "Take a snapshot of etcd"
	if times = slices.DeleteFunc(times, time.Now().Before); s.MaxAge > 0 && len(times) > 0 {
		newest := times[len(times)-1]
		if time.Since(newest) <= s.MaxAge {
			return state.Plan{Comment: "The newest snapshot is " + s.path(newest)}, nil
		}
		plan.Comment += fmt.Sprintf(": the newest, %s, is more than %s old", s.path(newest), s.MaxAge)
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		name, err := s.take(ctx, env, live)
		if name == "" {
			return host.Outcome{Unchanged: true, Changes: report.Changes{}}, err
		}
		return host.Outcome{Changes: report.Changes{"snapshot": name}}, err
	}})
	plan.Changes = report.Changes{"snapshot": filepath.Join(s.Name, s.prefix+"TIME.db")}
	return plan, nil
}

func (s *snapshot) path(taken time.Time) string {
	return filepath.Join(s.Name, s.prefix+taken.UTC().Format(timeLayout)+".db")
}

// taken returns the times of the snapshots, oldest first. A file of any other name is not this state's.
func (s *snapshot) taken() (times []time.Time, err error) {
	entries, err := os.ReadDir(s.Name)
	for _, entry := range entries {
		taken, err := time.Parse(timeLayout+".db", strings.TrimPrefix(entry.Name(), s.prefix))
		if err == nil && entry.Type().IsRegular() && filepath.Base(s.path(taken)) == entry.Name() {
			times = append(times, taken)
		}
	}
	return times, unlessMissing(err)
}

// take returns the name of the snapshot once that is whole, even if the pruning fails.
func (s *snapshot) take(ctx context.Context, env *state.Env, live *host.Live) (string, error) {
	client, err := s.open(env)
	if err != nil {
		return "", err
	}
	status, err := client.Status(ctx, s.Endpoint) // etcdctl would wait for ever
	if err != nil {
		return "", err
	}
	if err := errors.Join(durable.MkdirAll(filepath.Dir(s.Name), 0o755), durable.MkdirAll(s.Name, 0o700)); err != nil {
		return "", err
	}
	lock, err := store.LockFolder(ctx, s.Name)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	work := filepath.Join(s.Name, ".unfinished")
	defer os.RemoveAll(work)
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700), requireSpace(s.Name, status.Size)); err != nil {
		return "", err
	}
	began, unfinished := time.Now().Truncate(time.Second), filepath.Join(work, "snapshot")
	// etcdctl syncs the file, and makes it for its owner alone.
	save := etcdCommand("etcdctl", "--endpoints="+s.Endpoint, "--cacert="+s.CA, "--cert="+s.Cert, "--key="+s.Key, "snapshot", "save", unfinished)
	if err := live.Must(ctx, save); err != nil {
		return "", err
	}
	if _, err := checkSum(unfinished); err != nil {
		return "", err
	}
	if _, err := checkDatabase(ctx, live, unfinished); err != nil {
		return "", err
	}
	if err := rename(unfinished, s.path(began)); err != nil {
		return "", err
	}
	return s.path(began), s.prune(began)
}

// prune spares the snapshot that was just verified, whatever the clock has done.
func (s *snapshot) prune(verified time.Time) error {
	times, err := s.taken()
	times = slices.DeleteFunc(times, verified.Equal)
	for ; err == nil && len(times) >= s.Keep; times = times[1:] {
		err = os.Remove(s.path(times[0]))
	}
	return err
}
