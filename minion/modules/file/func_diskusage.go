package file

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type diskUsageFunc struct{ textPath }

// Read counts a file once, however many links lead to it.
func (f *diskUsageFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := absolutePath(ctx, env, f.Path)
	if err != nil {
		return nil, err
	}
	view := env.Host.View()
	if info, err := view.Stat(name); err != nil || !info.IsDir() {
		return int(info.Size), err
	}
	total, seen := 0, map[[2]uint64]bool{}
	err = descend(ctx, view, name, 1, func(name string, info host.Info, _ int) (bool, error) {
		info = followed(view, name, info)
		if id := [2]uint64{info.Device, info.Inode}; info.IsFile() && !seen[id] {
			seen[id] = info.Inode != 0
			total += int(info.Size)
		}
		return true, nil
	})
	return total, err
}
