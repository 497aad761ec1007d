package pkg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

var errNoLists = errors.New("this node has no package lists; leave out refresh=False, or call pkg.refresh_db")

// listsQuery is the arguments of the functions that ask what the repositories offer. Salt's refresh the node's lists.
// These only read, so they fetch lists of their own and leave the node's alone.
type listsQuery struct {
	fetching
	Refresh        bool           `arg:"refresh"`
	CacheValidTime time.Duration  `arg:"cache_valid_time"`
	Provider       state.Provider `arg:"provider"`
}

// ask calls query with a provider whose lists are as fresh as the arguments say.
func (q listsQuery) ask(ctx context.Context, env *hostfunc.Env, query func(Manager, provider, inventory) error) error {
	view := env.Host.View()
	manager, err := ChooseManager(view, env.Grains, q.Provider)
	if err == nil {
		err = q.check(manager)
	}
	if err != nil {
		return err
	}
	inv, err := currentInventory(ctx, view, manager)
	if err != nil {
		return err
	}
	chosen := manager.provider(true)
	l, err := chosen.lists(view)
	switch {
	case err != nil:
		return err
	case !q.Refresh && l.refreshed.IsZero():
		return errNoLists
	case !q.Refresh || l.validFor(q.CacheValidTime, env.DataDir):
		return query(manager, chosen, inv)
	}
	fresh, done, err := chosen.withFreshLists(ctx, view, q.fetching)
	if err != nil {
		return fmt.Errorf("%w. Set refresh=False to go by the node's own lists", err)
	}
	defer done()
	return query(manager, fresh, inv)
}

// validFor reports whether the lists are whole, and younger than an age.
func (l lists) validFor(age time.Duration, dataDir store.Dir) bool {
	return !l.outdated() && !l.incomplete(dataDir) && time.Since(l.refreshed) < age
}

func (apt) withFreshLists(ctx context.Context, view host.View, _ fetching) (provider, func(), error) {
	t, err := NewTrial()
	if err != nil {
		return nil, nil, err
	}
	if err = t.copyLists(view); err == nil {
		err = t.Update(ctx, view)
	}
	if err != nil {
		t.Close()
		return nil, nil, err
	}
	return apt{readOnly: true, listsDir: t.Path("lists")}, t.Close, nil
}

// copyLists starts the trial with the node's indexes and their dates, so that apt fetches only what has changed.
func (t *Trial) copyLists(view host.View) error {
	names, _ := view.ReadDir(aptLists) // without them, apt fetches everything
	for _, name := range names {
		from, to := path.Join(aptLists, name), t.Path("lists/"+name)
		info, err := view.Lstat(from)
		if err != nil || !info.IsFile() || !strings.Contains(name, "_Packages") && !strings.Contains(name, "Release") {
			continue
		}
		content, err := view.Open(from)
		if err == nil {
			err = errors.Join(save(to, content), os.Chmod(to, 0o644), os.Chtimes(to, info.Modified, info.Modified))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (dnf) withFreshLists(ctx context.Context, view host.View, f fetching) (provider, func(), error) {
	dir, err := os.MkdirTemp("", "kminion-dnf-")
	if err != nil {
		return nil, nil, err
	}
	done := func() { _ = os.RemoveAll(dir) }
	result, err := dnf{cacheDir: dir}.ask(ctx, view, f, "--assumeyes", "--setopt=*.skip_if_unavailable=False", "--quiet", "makecache")
	if err == nil {
		err = outputError("dnf", result)
	}
	if err != nil {
		done()
		return nil, nil, err
	}
	return dnf{readOnly: true, cacheDir: dir}, done, nil
}
