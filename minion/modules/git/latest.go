package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type latest struct {
	repository
	Rev           string `arg:"rev" doc:"The branch, tag or commit to check out."`
	Branch        string `arg:"branch" doc:"The local branch to use; by default the current one."`
	Remote        string `arg:"remote" doc:"The local name of the repository."`
	Depth         int    `arg:"depth" doc:"Clone only this many commits; rev must then be a branch or a tag."`
	Submodules    bool   `arg:"submodules" doc:"Update the submodules with the checkout."`
	UpdateHead    bool   `arg:"update_head" doc:"False fetches, but leaves the checkout where it is."`
	FetchTags     bool   `arg:"fetch_tags" doc:"False fetches no tags that are not needed."`
	SyncTags      bool   `arg:"sync_tags" doc:"False keeps local tags that the server lacks."`
	ForceClone    bool   `arg:"force_clone" doc:"Empty a target that is not a checkout."`
	ForceFetch    bool   `arg:"force_fetch" doc:"Accept branches that were rewritten on the server."`
	ForceCheckout bool   `arg:"force_checkout" doc:"Discard local changes when switching to branch."`
	ForceReset    string `arg:"force_reset" doc:"True discards local changes and commits; remote-changes does so only when the server has moved."`
}

func (l *latest) check() error {
	l.Rev = strings.TrimSpace(l.Rev)
	switch l.ForceReset = strings.ToLower(l.ForceReset); l.ForceReset {
	case "false":
		l.ForceReset = ""
	case "", "true", "remote-changes":
	default:
		return arguments.Invalid("force_reset", "want True, False or remote-changes")
	}
	return cmp.Or(refName("rev", l.Rev), refName("remote", l.Remote), refName("branch", cmp.Or(l.Branch, "any")))
}

func (l *latest) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := l.check(); err != nil {
		return state.Plan{}, err
	}
	git, unsure, err := l.connect(ctx, env)
	var want revision
	if err == nil && unsure == "" {
		want, err = git.resolve(ctx, l.Name, l.Rev)
		unsure, err = ifFinal(env, err)
	}
	if err != nil {
		return state.Plan{}, err
	} else if unsure != "" {
		return l.unsure(env, l.Rev, unsure), nil
	}
	if l.Depth > 0 && want.branch == "" && want.tag == "" {
		return state.Plan{}, arguments.Invalid("depth", "with depth, rev must be a branch or a tag")
	}
	switch same, unsure := l.earlier(env, want.commit+l.Branch); {
	case same:
		return l.upToDate(want.commit), nil
	case unsure != "":
		return l.unsure(env, l.Rev, unsure), nil
	case isCheckout(env, l.Target):
		return l.update(ctx, git.in(l.Target), want)
	}
	return l.clone(git, want)
}

func (l *latest) upToDate(commit string) state.Plan {
	return state.Plan{Comment: l.Target + " is at " + commit}
}

func (l *latest) clone(git client, want revision) (state.Plan, error) {
	changes := report.Changes{"revision": report.Changes{"old": nil, "new": want.commit}}
	if err := l.makeRoom(git.env, l.ForceClone, changes); err != nil {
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
	act(git.env, l.Target, host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		outcome, err := clone.Run(ctx, live)
		if names, _ := live.ReadDir(l.Target); err != nil && len(names) == 1 && names[0] == ".git" {
			// The next run would take a clone with no files for a checkout with local changes.
			outcome.Unchanged, err = true, errors.Join(err, os.RemoveAll(path.Join(l.Target, ".git")))
		}
		return outcome, err
	}}, want.commit+l.Branch)
	plan := l.cloning(changes)
	if !want.advertised {
		plan.Unsure = "only a clone shows whether the server has " + want.commit
	}
	return plan, nil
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
