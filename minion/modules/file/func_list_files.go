package file

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type listFilesFunc struct {
	Path string `arg:"directory,required"`
}

// Read lists a link to a folder, and unlike Salt does not follow it.
func (f *listFilesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	paths := value.NewList(f.Path)
	top, err := absolutePath(ctx, env, f.Path)
	if err == nil {
		err = visitTree(ctx, env.Host.View(), top, func(name string, _ host.Info, depth int) (bool, error) {
			if depth > 0 {
				paths.Items = append(paths.Items, name)
			}
			return true, nil
		})
	}
	if host.IsMissing(err) {
		return paths, nil
	}
	return paths, err
}
