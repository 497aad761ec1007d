package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// writeFunc is file.write and file.append.
type writeFunc struct {
	textPath
	Lines  []value.Value `arg:"*"`
	Listed value.Value   `arg:"args"`

	appends bool
	answer  string
}

func (f *writeFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "path", f.Path)
	if err != nil {
		return state.Plan{}, err
	}
	if f.Listed != nil && len(f.Lines) > 0 {
		return state.Plan{}, arguments.Invalid("args", "give the lines either here or after the path")
	}
	var text strings.Builder
	if f.appends {
		old, err := env.Host.ReadFile(name)
		if err != nil {
			return state.Plan{}, err
		}
		text.WriteString(old)
		if old != "" && !strings.HasSuffix(old, "\n") {
			text.WriteString("\n")
		}
	}
	lines := slices.Concat(f.Lines, arguments.OneOrMany(f.Listed))
	for _, line := range lines {
		text.WriteString(value.Str(line) + "\n")
	}
	f.answer = fmt.Sprintf(`Wrote %d lines to "%s"`, len(lines), name)
	_, err = files.Put(env, files.Spec{Path: name, HideDiff: true}, host.Text(text.String()))
	return state.Plan{}, err
}

func (f *writeFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.answer, nil }
