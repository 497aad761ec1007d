package file

import (
	"context"
	"strings"

	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type containsRegexFunc struct {
	textPath
	Expression string `arg:"regex,required"`
	Leading    string `arg:"lchar"`
}

// Read searches each line by itself.
func (f *containsRegexFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	pattern, err := re.CompileContext(ctx, f.Expression, 0)
	if err != nil {
		return nil, err
	}
	text, err := f.text(ctx, env)
	if host.IsMissing(err) {
		return false, nil
	}
	for line := range strings.Lines(text) {
		if match, err := pattern.Search(strings.TrimLeft(line, f.Leading)); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, err
}
