package git

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type detached struct {
	repository
	Rev           string `arg:"rev,required" doc:"The branch, tag or commit to check out."`
	Remote        string `arg:"remote" doc:"The local name of the repository."`
	ForceClone    bool   `arg:"force_clone" doc:"Empty a target that is not a checkout."`
	ForceCheckout bool   `arg:"force_checkout" doc:"Discard local changes when moving to another commit."`
	FetchRemote   bool   `arg:"fetch_remote" doc:"False goes by what a checkout has fetched already."`
	HardReset     bool   `arg:"hard_reset" doc:"Discard local changes on every run."`
	Submodules    bool   `arg:"submodules" doc:"Update the submodules with the checkout."`
}

// Kind implements state.Classified. Only a full commit ID is certain to need no server.
func (d *detached) Kind() state.Kind {
	const shortestFull = 40
	if len(d.Rev) >= shortestFull && commitForm.MatchString(d.Rev) {
		return state.Describes
	}
	return state.Elsewhere
}

func (d *detached) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	d.Rev = strings.TrimSpace(d.Rev)
	if err := cmp.Or(refName("rev", d.Rev), refName("remote", d.Remote)); err != nil {
		return state.Plan{}, err
	}
	git, unsure, err := d.connect(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	same, changed := d.earlier(env, d.outcome())
	if unsure = cmp.Or(changed, unsure); same {
		return state.Plan{Comment: d.Target + " is at " + d.Rev}, nil
	} else if unsure != "" {
		return d.unsure(env, d.Rev, unsure), nil
	}
	exists := isCheckout(env, d.Target)
	var want revision
	if exists {
		if want.commit, err = d.fetched(ctx, git.in(d.Target)); err != nil {
			return state.Plan{}, err
		}
	}
	if want.advertised = want.commit != ""; !want.advertised {
		want, err = git.resolve(ctx, d.Name, d.Rev)
	}
	if unsure, err = ifFinal(env, err); err != nil {
		return state.Plan{}, err
	} else if unsure != "" {
		return d.unsure(env, d.Rev, unsure), nil
	}
	w := &work{client: git.in(d.Target), changes: report.Changes{}}
	if !want.advertised {
		w.unsure = "only a fetch shows whether the server has " + want.commit
	}
	plan := state.Plan{Comment: "Check out " + d.Rev + " in " + d.Target, Changes: w.changes}
	if exists {
		err = d.update(ctx, w, want)
	} else if err = d.makeRoom(env, d.ForceClone, w.changes); err == nil {
		w.commands = append(w.commands, git.command("clone", "--quiet", "--no-checkout", "--origin", d.Remote, "--", d.Name, d.Target))
		d.move(w, nil, want.commit)
		plan = d.cloning(w.changes)
	}
	if err != nil || len(w.commands) == 0 {
		return state.Plan{Comment: d.Target + " is at " + want.commit}, err
	}
	act(env, d.Target, action(w.commands), d.outcome())
	plan.Unsure = w.unsure
	return plan, nil
}

func (d *detached) outcome() string { return fmt.Sprint("detached ", d.Rev, " ", d.Submodules) }

// fetched returns the commit that rev stands for, if the checkout can tell without the server.
func (d *detached) fetched(ctx context.Context, git client) (string, error) {
	var names []string
	if !d.FetchRemote {
		names = []string{"refs/remotes/" + d.Remote + "/" + d.Rev, "refs/tags/" + d.Rev}
	}
	for _, name := range names {
		if commit, found, err := git.ask(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}"); found || err != nil {
			return commit, err
		}
	}
	if id := strings.ToLower(d.Rev); commitForm.MatchString(id) {
		// A branch or a tag with such a name, as in 2024, gives another ID.
		if commit, _, err := git.ask(ctx, "rev-parse", "--quiet", "--verify", id+"^{commit}"); err != nil || strings.HasPrefix(commit, id) {
			return commit, err
		}
	}
	if !d.FetchRemote {
		return "", fmt.Errorf("%s has not fetched %s, and fetch_remote is False", d.Target, d.Rev)
	}
	return "", nil
}

func (d *detached) update(ctx context.Context, w *work, want revision) error {
	now, err := w.inspect(ctx, d.Remote, want.commit)
	if err != nil {
		return err
	}
	d.setRemote(w, d.Remote, now.url)
	if now.commit == "" {
		w.run("fetch", "--quiet", "--force", "--", d.Remote, "refs/heads/*:refs/remotes/"+d.Remote+"/*", "refs/tags/*:refs/tags/*")
	}
	commit := cmp.Or(now.commit, want.commit)
	if info, err := w.env.Host.Stat(path.Join(d.Target, ".git")); err == nil && info.IsDir() {
		if _, err := w.env.Host.Stat(path.Join(d.Target, ".git/index")); host.IsMissing(err) { // an earlier run got no further than the clone
			d.move(w, nil, commit)
			return nil
		}
	}
	if d.HardReset && (now.dirty || w.env.Host.Pending(d.Target)) {
		w.run("reset", "--quiet", "--hard", "HEAD", "--")
		w.changes["hard reset"] = true
		if !now.dirty {
			w.unsure = "an earlier state changes files in " + d.Target
		}
	}
	if now.head == commit {
		if now.dirty && !d.HardReset {
			w.env.Note("It has local changes")
		}
		if !d.Submodules {
			return nil
		}
		return w.catchUpSubmodules(ctx)
	}
	if !d.HardReset && !d.ForceCheckout {
		w.unsure = cmp.Or(w.unsure, now.mayConflict(w.env, d.Target))
	}
	d.move(w, now.head, commit)
	return nil
}

func (d *detached) move(w *work, old any, commit string) {
	args := []string{"checkout", "--quiet", "--detach"}
	if d.ForceCheckout {
		args = append(args, "--force")
	}
	w.run(append(args, commit, "--")...)
	if d.Submodules {
		w.commands = append(w.commands, w.updateSubmodules())
	}
	w.changes["HEAD"] = report.Changes{"old": old, "new": commit}
}
