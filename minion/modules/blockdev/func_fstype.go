package blockdev

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/files"
)

type typeFunc struct {
	Device string `arg:"device,required"`
}

func (f *typeFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	view := env.Host.View()
	if view.Staged() {
		return nil, host.ErrStaged
	}
	device, err := files.Absolute("device", f.Device)
	if err == nil {
		device, err = findDevice(view, device)
	}
	if host.IsMissing(err) {
		return "", nil
	} else if err != nil {
		return nil, err
	}
	found, err := signatures(ctx, view, device)
	return found.fileSystem, err
}
