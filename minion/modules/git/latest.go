package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type latest struct {
	Name          string `arg:"name" doc:"The repository's URL."`
	Target        string `arg:"target,required" doc:"The checkout's absolute path."`
	Rev           string `arg:"rev" doc:"The branch, tag or commit to check out."`
	Branch        string `arg:"branch" doc:"The local branch to use; by default the current one."`
	Remote        string `arg:"remote" doc:"The local name of the repository."`
	User          string `arg:"user" doc:"The user to run git as."`
	Depth         int    `arg:"depth" doc:"Clone only this many commits; rev must then be a branch or a tag."`
	Submodules    bool   `arg:"submodules" doc:"Update the submodules with the checkout."`
	UpdateHead    bool   `arg:"update_head" doc:"False fetches, but leaves the checkout where it is."`
	FetchTags     bool   `arg:"fetch_tags" doc:"False fetches no tags that are not needed."`
	SyncTags      bool   `arg:"sync_tags" doc:"False keeps local tags that the server lacks."`
	ForceClone    bool   `arg:"force_clone" doc:"Empty a target that is not a checkout."`
	ForceFetch    bool   `arg:"force_fetch" doc:"Accept branches that were rewritten on the server."`
	ForceCheckout bool   `arg:"force_checkout" doc:"Discard local changes when switching to branch."`
	ForceReset    string `arg:"force_reset" doc:"True discards local changes and commits; remote-changes does so only when the server has moved."`
	access
}

// checkoutKey is the key of the fact that predicts a checkout's commit.
type checkoutKey string

func isCheckout(env *state.Env, dir string) bool {
	_, err := env.Host.Stat(path.Join(dir, ".git"))
	return err == nil
}

func (l *latest) check() (err error) {
	l.Name, l.Rev = strings.TrimSpace(l.Name), strings.TrimSpace(l.Rev)
	switch l.ForceReset = strings.ToLower(l.ForceReset); l.ForceReset {
	case "false":
		l.ForceReset = ""
	case "", "true", "remote-changes":
	default:
		return arguments.Invalid("force_reset", "want True, False or remote-changes")
	}
	l.Target, err = files.Absolute("target", l.Target)
	if l.Target == "/" {
		return arguments.Invalid("target", "refusing to check out into /")
	}
	return cmp.Or(err, edit.Operand("name", l.Name), refName("rev", l.Rev), refName("remote", l.Remote), refName("branch", cmp.Or(l.Branch, "any")))
}

func (l *latest) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := l.check(); err != nil {
		return state.Plan{}, err
	}
	if err := env.Host.RefuseUnsafeLinks(l.Target); err != nil {
		return state.Plan{}, err
	}
	git, unborn, err := newClient(ctx, env, l.User)
	if err == nil {
		git.variables, err = l.variables(env, l.Name)
	}
	if err != nil {
		return state.Plan{}, err
	}
	if unborn {
		return l.unsure(env, "the user "+l.User+" does not exist yet"), nil
	}
	want, err := git.resolve(ctx, l.Name, l.Rev)
	if err != nil && env.DryRun && (env.UnknownEffects != "" || env.Host.Pending("/")) {
		return l.unsure(env, "without the earlier changes, "+err.Error()), nil // they may bring a key or a known host
	} else if err != nil {
		return state.Plan{}, err
	}
	if l.Depth > 0 && want.branch == "" && want.tag == "" {
		return state.Plan{}, arguments.Invalid("depth", "with depth, rev must be a branch or a tag")
	}
	predicted, touched := host.Fact[string](env.Host.View, checkoutKey(l.Target))
	switch {
	case predicted == want.commit+l.Branch:
		return l.upToDate(want.commit), nil
	case touched || (isCheckout(env, l.Target) && env.Host.Pending(path.Join(l.Target, ".git"))):
		return l.unsure(env, "an earlier state changes "+l.Target), nil
	case isCheckout(env, l.Target):
		return l.update(ctx, git.in(l.Target), want)
	}
	return l.clone(git, want)
}

func (l *latest) upToDate(commit string) state.Plan {
	return state.Plan{Comment: l.Target + " is at " + commit}
}

// unsure is the plan of a dry run that cannot look. Its action is only predicted, to warn later states.
func (l *latest) unsure(env *state.Env, why string) state.Plan {
	l.act(env, action(nil), "")
	return state.Plan{Comment: "Check out " + l.Rev + " in " + l.Target, Unsure: why}
}

func (l *latest) act(env *state.Env, change host.Action, commit string) {
	change.UnknownEffects = host.CommandEffects
	change.Predict = func(facts host.Facts) { facts.Assume(checkoutKey(l.Target), commit+l.Branch) }
	env.Host.Act(change)
}

func (l *latest) clone(git client, want revision) (state.Plan, error) {
	changes := report.Changes{"new": withoutCredentials(l.Name) + " => " + l.Target, "revision": report.Changes{"old": nil, "new": want.commit}}
	if err := l.clear(git.env, changes); err != nil {
		return state.Plan{}, err
	}
	args := []string{"clone", "--quiet", "--no-checkout", "--origin", l.Remote}
	if l.Depth > 0 {
		args = append(args, "--depth", strconv.Itoa(l.Depth), "--branch", l.Rev)
	}
	commands := []process.Command{git.command(append(args, "--", l.Name, l.Target)...)}
	git = git.in(l.Target)
	commands = append(commands, git.command("reset", "--quiet", "--hard", want.commit, "--"))
	if l.Branch != "" {
		commands = append(commands, git.command("checkout", "--quiet", "-B", l.Branch))
	}
	clone := action(append(commands, l.finish(git, want, l.Branch != "" || want.all["HEAD"] != "")...))
	l.act(git.env, host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		outcome, err := clone.Run(ctx, live)
		if names, _ := live.ReadDir(l.Target); err != nil && len(names) == 1 && names[0] == ".git" {
			// The next run would take a clone with no files for a checkout with local changes.
			outcome.Unchanged, err = true, errors.Join(err, os.RemoveAll(path.Join(l.Target, ".git")))
		}
		return outcome, err
	}}, want.commit)
	plan := state.Plan{Comment: "Clone " + withoutCredentials(l.Name) + " into " + l.Target, Changes: changes}
	if !want.advertised {
		plan.Unsure = "only a clone shows whether the server has " + want.commit
	}
	return plan, nil
}

// clear makes sure that the target is missing or empty.
func (l *latest) clear(env *state.Env, changes report.Changes) error {
	info, err := env.Host.Stat(l.Target)
	if host.IsMissing(err) {
		return nil
	} else if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", l.Target)
	}
	names, err := env.Host.ReadDir(l.Target)
	if err != nil || len(names) == 0 {
		return err
	}
	if !l.ForceClone {
		return fmt.Errorf("%s is not empty and is not a checkout; force_clone: True would delete what is in it", l.Target)
	}
	if link, _ := env.Host.Lstat(l.Target); link.IsLink() { // Stat has just found it
		return fmt.Errorf("refusing to empty the folder that the link %s leads to", l.Target)
	}
	changes["forced clone"] = true
	for _, name := range names {
		if err := env.Host.Propose(host.Remove{Path: path.Join(l.Target, name)}); err != nil {
			return err
		}
	}
	return nil
}

// finish returns the commands that follow any move of the checkout.
func (l *latest) finish(git client, want revision, onBranch bool) (commands []process.Command) {
	if want.branch != "" && l.Depth == 0 && onBranch {
		commands = append(commands, git.command("branch", "--quiet", "--set-upstream-to", l.Remote+"/"+want.branch))
	}
	if l.Submodules {
		commands = append(commands, git.updateSubmodules())
	}
	return commands
}

func (c client) updateSubmodules() process.Command {
	return c.command("submodule", "--quiet", "update", "--init", "--recursive")
}
