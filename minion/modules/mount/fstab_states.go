package mount

import (
	"context"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

type fstabAbsent struct {
	Name  string `arg:"name" doc:"The device."`
	Point string `arg:"fs_file,required" doc:"The mount point, or none."`
	By    string `arg:"mount_by" doc:"How fstab names the device: by device, label, uuid, partlabel or partuuid; by default as given."`
	table
}

func (f *fstabAbsent) point() (string, error) {
	if f.Point == "none" || f.Point == "swap" {
		return f.Point, nil
	}
	return mountPoint("fs_file", f.Point)
}

func (f *fstabAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	point, err := f.point()
	if err != nil {
		return state.Plan{}, err
	}
	spec, err := f.spec(ctx, env)
	changes := report.Changes{}
	if err == nil {
		err = f.remove(env, point, spec, changes)
	}
	return planned(point, changes, err)
}

type fstabPresent struct {
	fstabAbsent
	Type      string   `arg:"fs_vfstype,required" doc:"The type of file system."`
	Options   []string `arg:"fs_mntops" doc:"The options, as a list or with commas."`
	Dump      int      `arg:"fs_freq" doc:"The dump field."`
	Pass      int      `arg:"fs_passno" doc:"The order in which fsck checks it."`
	Mount     bool     `arg:"mount" doc:"False does not mount a new line."`
	AtBoot    bool     `arg:"fs_mount" doc:"False is for AIX, and is refused; on Linux, noauto among the options says the same."`
	MatchOn   []string `arg:"match_on" doc:"The fields that identify the line: auto, or some of device, name, fstype, opts, dump and pass_num."`
	NotChange bool     `arg:"not_change" doc:"Leave a line that matches as it is."`
}

func (f *fstabPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	point, err := f.point()
	if err != nil {
		return state.Plan{}, err
	}
	if !f.AtBoot {
		return state.Plan{}, arguments.Unsupported("fs_mount", "False is for AIX; add noauto to fs_mntops to keep it from being mounted at boot, and set mount: False not to mount it now")
	}
	spec, err := f.spec(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	want := entry{spec, point, f.Type, strings.Join(f.Options, ","), strconv.Itoa(f.Dump), strconv.Itoa(f.Pass)}
	if err := want.tidy("name", "fs_vfstype", "fs_mntops"); err != nil {
		return state.Plan{}, err
	}
	old, err := f.find(env, want, f.MatchOn)
	changes := report.Changes{}
	if err == nil && old == nil && f.Mount && strings.HasPrefix(point, "/") && isLive(env) {
		var now *active
		now, err = activeAt(env.Host.View, point)
		if err == nil && now == nil {
			changes["mount"], err = true, mounter{}.mount(ctx, env, want)
		}
	}
	if err == nil && (old == nil || !f.NotChange) {
		err = f.put(env, want, f.MatchOn, changes)
	}
	return planned(point, changes, err)
}
