package file

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type containsFunc struct {
	textPath
	Wanted value.Value `arg:"text,required"`
}

func (f *containsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	text, err := f.text(ctx, env)
	if host.IsMissing(err) {
		return false, nil
	}
	return strings.Contains(text, strings.TrimSpace(value.Str(f.Wanted))), err
}
