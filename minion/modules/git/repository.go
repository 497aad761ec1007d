package git

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// repository is the arguments of every state that clones.
type repository struct {
	Name   string `arg:"name" doc:"The repository's URL."`
	Target string `arg:"target,required" doc:"The checkout's absolute path."`
	User   string `arg:"user" doc:"The user to run git as."`
	access
}

// checkoutKey is the key of the fact that says what an earlier state of a dry run has made of a folder.
type checkoutKey string

func isCheckout(env *state.Env, dir string) bool {
	_, err := env.Host.Stat(path.Join(dir, ".git"))
	return err == nil
}

// connect checks the arguments. In a dry run, unsure says why git cannot be asked yet.
func (r *repository) connect(ctx context.Context, env *state.Env) (git client, unsure string, err error) {
	r.Name = strings.TrimSpace(r.Name)
	r.Target, err = files.Absolute("target", r.Target)
	if r.Target == "/" {
		err = arguments.Invalid("target", "refusing to check out into /")
	}
	if err = cmp.Or(err, edit.Operand("name", r.Name)); err == nil {
		err = env.Host.RefuseUnsafeLinks(r.Target)
	}
	if err != nil {
		return git, "", err
	}
	git, unborn, err := newClient(ctx, env, r.User)
	if err == nil {
		git.variables, err = r.variables(env, r.Name)
	}
	if unborn {
		unsure = "the user " + r.User + " does not exist yet"
	}
	return git, unsure, err
}

// ifFinal returns a failure to reach the server, unless a dry run has left out changes that may bring a key or a known host.
func ifFinal(env *state.Env, err error) (unsure string, final error) {
	if err != nil && env.DryRun && (env.UnknownEffects != "" || env.Host.Pending("/")) {
		return "without the earlier changes, " + err.Error(), nil
	}
	return "", err
}

// earlier tells whether a dry run has predicted this very outcome already, or else any change that git cannot see.
func (r *repository) earlier(env *state.Env, outcome string) (same bool, unsure string) {
	predicted, touched := host.Fact[string](env.Host.View, checkoutKey(r.Target))
	if touched || isCheckout(env, r.Target) && env.Host.Pending(path.Join(r.Target, ".git")) {
		unsure = "an earlier state changes " + r.Target
	}
	return touched && predicted == outcome, unsure
}

// unsure is the plan of a dry run that cannot look. Its action is only predicted, to warn later states.
func (r *repository) unsure(env *state.Env, rev, why string) state.Plan {
	act(env, r.Target, action(nil), "")
	return state.Plan{Comment: "Check out " + rev + " in " + r.Target, Unsure: why}
}

// act proposes a change to the repository in a folder. States with the same outcome leave nothing to do for each other.
func act(env *state.Env, dir string, change host.Action, outcome string) {
	change.UnknownEffects = host.CommandEffects
	change.Predict = func(facts host.Facts) { facts.Assume(checkoutKey(dir), outcome) }
	env.Host.Act(change)
}

func (r *repository) cloning(changes report.Changes) state.Plan {
	changes["new"] = withoutCredentials(r.Name) + " => " + r.Target
	return state.Plan{Comment: "Clone " + withoutCredentials(r.Name) + " into " + r.Target, Changes: changes}
}

// setRemote points a remote, whose URL is old, at the repository.
func (r *repository) setRemote(w *work, remote, old string) {
	// Salt stores https_user in the URL, where it does no harm.
	if old == r.Name || r.HTTPSUser != "" && withoutCredentials(old) == r.Name {
		return
	}
	w.changes["remotes/"+remote] = report.Changes{"old": withoutCredentials(old), "new": withoutCredentials(r.Name)}
	w.run("config", "--local", "--replace-all", "--", "remote."+remote+".url", r.Name)
	if old == "" {
		w.run("config", "--local", "--add", "--", "remote."+remote+".fetch", "+refs/heads/*:refs/remotes/"+remote+"/*")
	}
}

// empty makes sure that a folder is missing or empty, and reports whether that takes force. remedy ends the refusal.
func empty(env *state.Env, dir string, force bool, remedy string) (forced bool, err error) {
	info, err := env.Host.Stat(dir)
	if host.IsMissing(err) {
		return false, nil
	} else if err == nil && !info.IsDir() {
		return false, fmt.Errorf("%s is not a folder", dir)
	}
	names, err := env.Host.ReadDir(dir)
	if err != nil || len(names) == 0 {
		return false, err
	}
	if !force {
		return false, fmt.Errorf("%s is not empty and is not %s", dir, remedy)
	}
	if link, _ := env.Host.Lstat(dir); link.IsLink() { // Stat has just found it
		return false, fmt.Errorf("refusing to empty the folder that the link %s leads to", dir)
	}
	for _, name := range names {
		if err := env.Host.Propose(host.Remove{Path: path.Join(dir, name)}); err != nil {
			return false, err
		}
	}
	return true, nil
}

// makeRoom is empty for the states that take force_clone.
func (r *repository) makeRoom(env *state.Env, force bool, changes report.Changes) error {
	forced, err := empty(env, r.Target, force, "a checkout; force_clone: True would delete what is in it")
	if forced {
		changes["forced clone"] = true
	}
	return err
}
