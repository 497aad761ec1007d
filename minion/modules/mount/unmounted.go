package mount

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type unmounted struct {
	Name    string `arg:"name" doc:"The mount point."`
	Device  string `arg:"device" doc:"Unmount and remove only this device."`
	Persist bool   `arg:"persist" doc:"Remove its line from fstab too."`
	table
	mounter
}

func (u *unmounted) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	at, err := mountPoint("name", u.Name)
	changes := report.Changes{}
	if err == nil && isLive(env) {
		err = u.planLive(ctx, env, at, changes)
	}
	if err == nil && u.Persist {
		err = u.remove(env, at, u.Device, changes)
	}
	return planned(at, changes, err)
}

func (u *unmounted) planLive(ctx context.Context, env *state.Env, at string, changes report.Changes) error {
	now, err := activeAt(env.Host.View, at)
	if err != nil || now == nil {
		return err
	}
	if u.Device != "" {
		// The arguments do not say whether it is a bind mount.
		bound, _ := now.isOf(ctx, env, entry{device: u.Device, point: at, options: "bind"})
		if same, err := now.isOf(ctx, env, entry{device: u.Device, point: at}); err != nil && !host.IsMissing(err) {
			return err
		} else if !same && !bound {
			env.Note("What is mounted there is %s", now.source)
			return nil
		}
	}
	changes["umount"] = true
	return u.unmount(env, at)
}
