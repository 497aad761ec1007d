package cmd

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"

	"kmaster/internal/shellquote"
	"kmaster/internal/value"
	"kmaster/minion/files"
	"kmaster/minion/source"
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
	url, arguments, _ := strings.Cut(strings.TrimSpace(s.Name), " ")
	spec := s.Spec
	if spec.Source == nil {
		spec.Source = url
	}
	// Salt runs a downloaded script unchecked. A checksum that is given is still enforced.
	spec.SkipVerify = spec.Hash == ""
	found, err := spec.Find(ctx, env)
	if err == nil {
		found, err = s.Render(ctx, env, found, value.NewDict("name", s.Name))
	}
	if err != nil {
		return state.Plan{}, err
	}
	if value.Truth(s.Args) {
		if arguments, err = shellWords(s.Args); err != nil {
			return state.Plan{}, &state.ArgumentError{Name: "args", Err: err}
		}
	}
	uid, err := s.uid(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	plan, err := s.propose(ctx, env, source.Redact(found.URL), func(ctx context.Context, start starter) (ending, error) {
		// As in Salt, cwd holds the script: it is the way round a /tmp that is mounted noexec.
		name, err := files.Temporary(s.Dir, path.Ext(source.Redact(found.URL)), found.Content)
		if err != nil {
			return ending{}, err
		}
		defer os.Remove(name)
		if err := errors.Join(os.Chmod(name, 0o700), os.Lchown(name, uid, -1)); err != nil {
			return ending{}, err
		}
		return start(ctx, s.Command(shellquote.Quote(name)+" "+arguments))
	})
	plan.Input = &found.Content
	return plan, err
}

// shellWords leaves a text for the shell to split, and quotes the items of a list.
func shellWords(args value.Value) (string, error) {
	words, err := state.Scalars(args)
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
