package file

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/system/process"
)

type grepFunc struct {
	textPath
	Expression string        `arg:"pattern,required"`
	Options    []value.Value `arg:"*"`
}

func (f *grepFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	pattern, err := absolutePath(ctx, env, f.Path)
	if err != nil {
		return nil, err
	}
	argv := []string{"grep"}
	for _, option := range f.Options {
		words, err := shell.Split(value.Str(option))
		if err != nil || len(words) > 1 {
			return nil, fmt.Errorf("%q is not one option; give each as an argument of its own", value.Str(option))
		}
		argv = append(argv, words...)
	}
	paths := slices.Collect(matchingPaths(env.Host.View(), pattern))
	if len(paths) == 0 {
		paths = []string{pattern} // grep says that it is missing
	}
	result, err := env.Host.View().Query(ctx, process.Command{Argv: slices.Concat(argv, []string{"-e", f.Expression, "--"}, paths), Env: []string{"LANGUAGE=C"}})
	if err != nil {
		return nil, err
	}
	if len(result.Stdout) > process.MaxOutput {
		return nil, fmt.Errorf("the output is past the limit of %d MiB for captured output", process.MaxOutput>>20)
	}
	shell.NoteExit(ctx, result.Code)
	trimmed := func(text string) string { return strings.TrimRightFunc(text, unicode.IsSpace) }
	return value.NewDict("retcode", result.Code, "stdout", trimmed(result.Stdout), "stderr", trimmed(result.Stderr)), nil
}
