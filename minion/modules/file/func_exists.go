package file

import (
	"context"
	"path"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

// existsFunc is file.file_exists, file.directory_exists and file.is_link.
type existsFunc struct {
	scalarPath

	stat func(host.View, string) (host.Info, error)
	test func(host.Info) bool
}

func (f *existsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := f.expanded(ctx, env)
	if err != nil || !path.IsAbs(name) {
		return false, err
	}
	info, err := f.stat(env.Host.View(), name)
	if host.IsMissing(err) {
		return false, nil
	}
	return f.test(info), err
}
