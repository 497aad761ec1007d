package git

import (
	"context"
	"errors"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/shell"
	"kmaster/minion/state"
)

// subcommand is the arguments of a function that runs one command of git with the user's own options.
type subcommand struct {
	inCheckout
	Force      bool        `arg:"force"`
	Options    shell.Words `arg:"opts"`
	GitOptions shell.Words `arg:"git_opts"`

	output string
}

func (s *subcommand) propose(ctx context.Context, env *state.Env, keys access, verb string, operands []string) error {
	dir, err := files.Path(ctx, env, "cwd", s.Dir)
	if err != nil {
		return err
	}
	git, _, err := newClient(ctx, env, s.User)
	if err == nil {
		git.variables, err = keys.variables(env, "")
	}
	if err != nil {
		return err
	}
	if s.Force {
		s.Options = append(s.Options, "--force")
	}
	command := git.in(dir).command(slices.Concat(s.GitOptions, []string{verb}, s.Options, operands)...)
	command.MergeOutput, command.Env = true, append(command.Env, "LC_ALL=C")
	act(env, dir, host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		result, err := live.Run(ctx, command)
		s.output = withoutCredentials(strings.TrimRight(result.Stdout, "\n"))
		if failure := result.Err("git " + verb); err == nil && failure != nil {
			err = errors.New(withoutCredentials(failure.Error()))
		}
		return host.Outcome{}, err
	}}, "")
	return env.Host.RefuseUnsafeLinks(dir)
}

type checkoutFunc struct {
	subcommand
	Rev string `arg:"rev"`
}

func (f *checkoutFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	var operands []string
	if f.Rev != "" {
		operands = []string{f.Rev}
	} else if !slices.Contains(f.Options, "-b") && !slices.Contains(f.Options, "-B") {
		return state.Plan{}, arguments.Invalid("rev", "it is needed, unless opts has -b or -B")
	}
	if err := edit.Operand("rev", operands...); err != nil {
		return state.Plan{}, err
	}
	return state.Plan{}, f.propose(ctx, env, access{}, "checkout", operands)
}

func (f *checkoutFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.output, nil }
