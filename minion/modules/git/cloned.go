package git

import (
	"cmp"
	"context"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type cloned struct {
	repository
	Branch string `arg:"branch" doc:"The branch or tag to be on; by default the server's for a new clone, and any for one that exists."`
}

func (c *cloned) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	rev := cmp.Or(c.Branch, "HEAD")
	if err := refName("branch", rev); err != nil {
		return state.Plan{}, err
	}
	git, unsure, err := c.connect(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	same, changed := c.earlier(env, c.outcome())
	switch unsure = cmp.Or(changed, unsure); {
	case same:
		return c.settled(), nil
	case unsure != "":
		return c.unsure(env, rev, unsure), nil
	case isCheckout(env, c.Target):
		return c.switchBranch(ctx, git.in(c.Target))
	}
	if _, err := empty(env, c.Target, false, "a checkout; empty it, or use git.latest with force_clone"); err != nil {
		return state.Plan{}, err
	}
	all, err := git.list(ctx, c.Name)
	if unsure, err = ifFinal(env, err); err != nil {
		return state.Plan{}, err
	} else if unsure != "" {
		return c.unsure(env, rev, unsure), nil
	}
	args := []string{"clone", "--quiet"}
	if c.Branch != "" {
		if all["refs/heads/"+c.Branch] == "" && all["refs/tags/"+c.Branch] == "" {
			return state.Plan{}, fmt.Errorf("%s has no branch or tag %s", withoutCredentials(c.Name), c.Branch)
		}
		args = append(args, "--branch", c.Branch)
	}
	act(env, c.Target, action([]process.Command{git.command(append(args, "--", c.Name, c.Target)...)}), c.outcome())
	return c.cloning(report.Changes{}), nil
}

func (c *cloned) outcome() string { return "cloned " + c.Branch }

func (c *cloned) settled() state.Plan { return state.Plan{Comment: c.Target + " is a checkout"} }

// switchBranch goes by what has been fetched, and so never asks the server.
func (c *cloned) switchBranch(ctx context.Context, git client) (state.Plan, error) {
	now, err := git.inspect(ctx, "origin", "refs/tags/"+cmp.Or(c.Branch, "HEAD"))
	if err != nil {
		return state.Plan{}, err
	}
	if now.branch == ".invalid" { // what git calls it until a clone has fetched everything
		return state.Plan{}, fmt.Errorf("the clone into %s was cut short; remove that folder", c.Target)
	}
	if c.Branch == "" || now.branch == c.Branch || now.branch == "" && now.head == now.commit {
		return c.settled(), nil
	}
	args := []string{"checkout", "--quiet", c.Branch, "--"}
	if now.refs["refs/heads/"+c.Branch] == "" && now.commit == "" {
		tracked := "refs/remotes/origin/" + c.Branch
		if _, fetched, err := git.ask(ctx, "show-ref", "--quiet", "--verify", tracked); err != nil || !fetched {
			return state.Plan{}, cmp.Or(err, fmt.Errorf("%s has no branch or tag %s, and git.cloned does not fetch; use git.latest", c.Target, c.Branch))
		}
		args = []string{"checkout", "--quiet", "-b", c.Branch, tracked, "--"}
	}
	act(git.env, c.Target, action([]process.Command{git.command(args...)}), c.outcome())
	return state.Plan{
		Comment: "Switch " + c.Target + " to " + c.Branch, Unsure: now.mayConflict(git.env, c.Target),
		Changes: report.Changes{"branch": report.Changes{"old": cmp.Or(now.branch, "HEAD"), "new": c.Branch}},
	}, nil
}
