// Package git has the states that keep a checkout up to date and set git's configuration.
package git

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Definitions lists the git functions.
func Definitions() []state.Definition {
	noEffect := map[string]string{
		"password":        "It is the password of a Windows user.",
		"output_encoding": "What git prints is compared as bytes, and never decoded.",
	}
	newConfigSet := func() state.Function { return &configSet{} }
	config := state.Traits{IgnoresUnknown: true, FormerValue: "old"}
	return []state.Definition{
		{Name: "git.latest", Summary: "Clones a repository, and keeps the checkout at a branch, tag or commit.",
			Traits: state.Traits{Kind: state.Elsewhere, IgnoresUnknown: true},
			New: func() state.Function {
				return &latest{Rev: "HEAD", Remote: "origin", UpdateHead: true, FetchTags: true, SyncTags: true}
			},
			Unsupported: []string{"bare=False", "mirror=False", "refspec_branch=*", "refspec_tag=*"}, NoEffect: noEffect},
		{Name: "git.cloned", Summary: "Clones a repository if the checkout is missing, and never updates it.",
			New: func() state.Function { return &cloned{} }, NoEffect: noEffect},
		{Name: "git.detached", Summary: "Clones a repository, and keeps the checkout at a commit, on no branch.",
			New: func() state.Function { return &detached{Remote: "origin", FetchRemote: true} }, NoEffect: noEffect},
		{Name: "git.present", Summary: "Creates an empty repository, by default a bare one.",
			New: func() state.Function { return &present{Bare: true} }, NoEffect: noEffect},
		{Name: "git.config_set", Traits: config, Summary: "Sets a key of git's configuration.", New: newConfigSet, NoEffect: noEffect},
		{Name: "git.config", Traits: config, Summary: "The older name of git.config_set.", New: newConfigSet, NoEffect: noEffect},
		{Name: "git.config_unset", Traits: config, Summary: "Removes keys from git's configuration.",
			New: func() state.Function { return &configUnset{} }, NoEffect: noEffect},
	}
}

var userInfo = regexp.MustCompile(`(?i)\b(https?://)[^/\s]*@`)

// withoutCredentials takes the credentials out of every URL in a text.
func withoutCredentials(text string) string { return userInfo.ReplaceAllString(text, "$1") }

// client runs git as one user, in one folder.
type client struct {
	env       *state.Env
	user, dir string
	variables []string
}

func (c client) in(dir string) client {
	c.dir = dir
	return c
}

func (c client) command(args ...string) process.Command {
	// Without optional locks, git status leaves the index as it is.
	variables := append([]string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}, c.variables...)
	return process.Command{Argv: slices.Concat([]string{"git", "-C", c.dir}, args), User: c.user, Env: variables}
}

// ask returns what git prints. The exit code 1 is its way of saying no, or nothing.
func (c client) ask(ctx context.Context, args ...string) (output string, yes bool, err error) {
	result, err := tool.Query(ctx, c.env, c.command(args...))
	if err == nil && result.Code != 0 && (result.Code != 1 || strings.Contains(result.Stderr, "error:")) {
		err = errors.New(withoutCredentials(result.Err("git " + args[0]).Error()))
	}
	return strings.TrimSuffix(result.Stdout, "\n"), result.Code == 0, err
}

// action is tool.Action with no credentials in its errors.
func action(commands []process.Command) host.Action {
	plain := tool.Action(commands...)
	return host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		outcome, err := plain.Run(ctx, live)
		if err != nil {
			err = errors.New(withoutCredentials(err.Error()))
		}
		return outcome, err
	}}
}

// newClient checks that git and the user exist. A user that only a dry run predicts is unborn.
func newClient(ctx context.Context, env *state.Env, user string) (c client, unborn bool, err error) {
	if user != "" {
		_, unborn, err = tool.Account(ctx, env, user)
	}
	if err == nil {
		err = tool.Require("git")
	}
	return client{env: env, user: user, dir: "/"}, unborn, err
}
