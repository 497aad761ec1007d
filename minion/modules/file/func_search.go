package file

import (
	"context"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type searchFunc struct {
	textPath
	Expression string      `arg:"pattern,required"`
	Flags      value.Value `arg:"flags"`
	Multiline  bool        `arg:"multiline"`
}

func (f *searchFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	names, err := arguments.Scalars(f.Flags)
	if err != nil {
		return nil, err
	}
	flags, err := re.ParseFlags(names)
	if err != nil {
		return nil, err
	}
	if f.Multiline || f.Flags == nil {
		flags |= re.Multiline
	}
	pattern, err := re.CompileContext(ctx, f.Expression, flags)
	if err != nil {
		return nil, err
	}
	text, err := f.text(ctx, env)
	if host.IsMissing(err) {
		return false, nil
	} else if err != nil {
		return nil, err
	}
	match, err := pattern.Search(text)
	return match != nil, err
}
