package pkg

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

// unreached is the package manager's words on each repository that a refresh has passed over.
type unreached []string

func (u unreached) err() error {
	if len(u) == 0 {
		return nil
	}
	return errors.New("cannot refresh the package lists: " + strings.Join(u, "; "))
}

// incomplete reports whether the last refresh missed a repository. An empty file in the data folder dates that,
// since the lists look as fresh after a failure as after a success.
func (l lists) incomplete(dataDir store.Dir) bool {
	mark, err := os.Stat(dataDir.Path(store.RefreshIncomplete))
	return err == nil && !mark.ModTime().Before(l.refreshed)
}

// refreshedKey is the key of the fact that holds this run's lastRefresh of some repositories.
type refreshedKey struct {
	manager   Manager
	selection string
}

type lastRefresh struct {
	configured time.Time // lists.configured at the time
	complete   bool
}

func (m Manager) refreshed(f fetching) refreshedKey {
	if m == DNF {
		return refreshedKey{m, strings.Join(f.dnfOptions(), " ")}
	}
	return refreshedKey{manager: m}
}

// refresh fetches the lists, and records how that went.
func (m Manager) refresh(ctx context.Context, s *session, f fetching) (unreached, error) {
	chosen, mark := m.provider(false), s.dataDir.Path(store.RefreshIncomplete)
	missed, err := chosen.refresh(ctx, s, f)
	if err != nil || len(missed) > 0 {
		if failure := errors.Join(err, s.dataDir.Make(), os.WriteFile(mark, nil, 0o600)); failure != nil {
			return nil, failure
		}
	} else if err := os.Remove(mark); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	now, err := chosen.lists(s.live.View)
	s.live.Assume(m.refreshed(f), lastRefresh{now.configured, len(missed) == 0})
	return missed, err
}

// Refresh proposes to fetch the package lists, for the repositories as the steps so far leave them. It fails if it
// misses a repository that is needed, which is told from the package manager's complaint.
func (m Manager) Refresh(env *state.Env, needed func(complaint string) bool) error {
	before, err := m.provider(false).lists(env.Host.View)
	m.proposeRefresh(env, before, fetching{}, func(_ *session, missed unreached) error {
		if slices.ContainsFunc(missed, needed) {
			return missed.err()
		}
		return nil
	})
	return err
}

// proposeRefresh leaves it to judge whether the repositories that were missed are a failure.
func (m Manager) proposeRefresh(env *state.Env, before lists, f fetching, judge func(*session, unreached) error) {
	env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		if before.outdated() {
			live.Assume(blindKey{}, true) // as it is for a dry run, which leaves this out
		}
		s := &session{live: live, dataDir: env.DataDir, lockTimeout: defaultLockTimeout}
		missed, err := m.refresh(ctx, s, f)
		if err == nil {
			err = judge(s, missed)
		}
		return host.Outcome{}, err
	}})
}
