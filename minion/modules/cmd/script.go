package cmd

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/shell"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type script struct {
	Name string      `arg:"name" doc:"The script's URL if there is no source; words after the first are its arguments."`
	Args value.Value `arg:"args" doc:"The script's arguments: text as the shell splits it, or a list of words."`
	source.Spec
	source.Template
	execution
}

func (s *script) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	found, launch, err := s.prepare(ctx, env, s.Name)
	if err != nil {
		return state.Plan{}, err
	}
	plan, err := s.propose(ctx, env, source.WithoutCredentials(found.URL), launch, func(ctx context.Context, start shell.Runner) (ending, error) {
		_, test, err := s.prepare(ctx, env, s.Stateful.test)
		if err != nil {
			return ending{}, err
		}
		return test(ctx, start)
	})
	plan.Input = &found.Content
	return plan, err
}

// prepare finds the script and the arguments that a name stands for.
func (s *script) prepare(ctx context.Context, env *state.Env, name string) (source.Found, launcher, error) {
	url, args, _ := strings.Cut(strings.TrimSpace(name), " ")
	spec := s.Spec
	if spec.Source == nil {
		spec.Source = url
	}
	// Salt runs a downloaded script unchecked. A checksum that is given is still enforced.
	spec.SkipVerify = spec.Hash == ""
	found, err := spec.Find(ctx, env)
	if err == nil {
		found, err = s.Render(ctx, env, found, value.NewDict("name", name))
	}
	if err != nil {
		return found, nil, err
	}
	if value.Truth(s.Args) {
		args, err = shellWords(s.Args)
		if err != nil {
			return found, nil, &arguments.Error{Name: "args", Err: err}
		}
	}
	uid, err := s.uid(ctx, env)
	return found, func(ctx context.Context, start shell.Runner) (ending, error) {
		return s.launch(ctx, start, found, args, uid)
	}, err
}

func (s *script) launch(ctx context.Context, start shell.Runner, found source.Found, args string, uid int) (ended ending, err error) {
	dir := s.Dir // as in Salt
	if s.Background {
		dir = "" // where any user can remove a file of their own
	}
	name, err := files.Temporary(dir, path.Ext(source.WithoutCredentials(found.URL)), found.Content)
	if err != nil {
		return ending{}, err
	}
	defer func() {
		if !s.Background || err != nil {
			os.Remove(name)
		}
	}()
	if err := errors.Join(os.Chmod(name, 0o700), os.Lchown(name, uid, -1)); err != nil {
		return ending{}, err
	}
	line, err := startWords(name, s.Shell)
	if err != nil {
		return ending{}, err
	}
	line += " " + args
	if s.Background {
		line += "\n/bin/rm -f " + shellquote.Quote(name)
	}
	return s.Run(ctx, start, s.Command(line))
}

// shellWords leaves a text for the shell to split, and quotes the items of a list.
func shellWords(args value.Value) (string, error) {
	words, err := arguments.Scalars(args)
	if _, isList := value.AsSequence(args); isList {
		for i, word := range words {
			words[i] = shellquote.Quote(word)
		}
	}
	return strings.Join(words, " "), err
}

func (s *script) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return s.Plan(ctx, env)
}
