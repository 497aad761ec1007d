// Package mount has the states that mount file systems, turn on swap and edit fstab.
package mount

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"kmaster/internal/report"
	"kmaster/minion/files"
	"kmaster/minion/internal/edit"
	"kmaster/minion/state"
)

// Definitions lists the mount functions.
func Definitions() []state.Definition {
	usual, defaults, auto := table{Config: "/etc/fstab"}, []string{"defaults"}, []string{"auto"}
	definitions := []state.Definition{
		{Name: "mount.mounted", Summary: "Mounts a file system, now and at every boot; a watch remounts it.",
			New: func() state.Function {
				return &mounted{table: usual, Options: defaults, MatchOn: auto, Persist: true, Mount: true}
			},
			Unsupported: []string{"extra_mount_ignore_fs_keys", "extra_mount_translate_options"},
			Ignored:     []string{"bind_mount_copy_active_opts"}},
		{Name: "mount.unmounted", Summary: "Unmounts a file system.", New: func() state.Function { return &unmounted{table: usual} }},
		{Name: "mount.swap", Summary: "Turns on swap, now and at every boot.",
			New: func() state.Function { return &swap{table: usual, Persist: true} }},
		{Name: "mount.fstab_present", Summary: "Sets a line of fstab, and mounts a new one.",
			New: func() state.Function {
				return &fstabPresent{fstabAbsent: fstabAbsent{table: usual}, Options: defaults, MatchOn: auto, Mount: true}
			},
			Unsupported: []string{"mount_by"}, Ignored: []string{"fs_mount"}},
		{Name: "mount.fstab_absent", Summary: "Removes a line of fstab.",
			New: func() state.Function { return &fstabAbsent{table: usual} }, Unsupported: []string{"mount_by"}},
	}
	for i := range definitions {
		definitions[i].Reach = state.FilesAndSystem
	}
	return definitions
}

// isLive reports whether there is a kernel to ask, and otherwise notes that there is none.
func isLive(env *state.Env) bool {
	if env.Host.Staged() {
		env.Note("The running system is left alone in a staging root")
	}
	return !env.Host.Staged()
}

func planned(subject string, changes report.Changes, err error) (state.Plan, error) {
	if len(changes) == 0 {
		return state.Plan{Comment: subject + " is in the correct state"}, err
	}
	var steps []string
	for _, step := range [][2]string{{"umount", "unmount"}, {"mount", "mount"}, {"remount", "remount"}, {"swap", "turn on"}, {"persist", "update fstab for"}} {
		if changes[step[0]] != nil {
			steps = append(steps, step[1])
		}
	}
	comment := cmp.Or(strings.Join(steps, " and "), "create") + " " + subject
	return state.Plan{Comment: strings.ToUpper(comment[:1]) + comment[1:], Changes: changes}, err
}

func mountPoint(argument, name string) (string, error) {
	point, err := files.Absolute(argument, name)
	return point, cmp.Or(err, edit.OneLine(argument, name))
}

type fstabAbsent struct {
	Name  string `arg:"name" doc:"The device."`
	Point string `arg:"fs_file,required" doc:"The mount point, or none."`
	table
}

func (f *fstabAbsent) point() (string, error) {
	if f.Point == "none" || f.Point == "swap" {
		return f.Point, nil
	}
	return mountPoint("fs_file", f.Point)
}

func (f *fstabAbsent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	point, err := f.point()
	changes := report.Changes{}
	if err == nil {
		err = f.remove(env, point, f.Name, changes)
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
	MatchOn   []string `arg:"match_on" doc:"The fields that identify the line: auto, or some of device, name, fstype, opts, dump and pass_num."`
	NotChange bool     `arg:"not_change" doc:"Leave a line that matches as it is."`
}

func (f *fstabPresent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	point, err := f.point()
	if err != nil {
		return state.Plan{}, err
	}
	want := entry{f.Name, point, f.Type, strings.Join(f.Options, ","), strconv.Itoa(f.Dump), strconv.Itoa(f.Pass)}
	if err := want.tidy("name", "fs_vfstype", "fs_mntops"); err != nil {
		return state.Plan{}, err
	}
	old, err := f.find(env, want, f.MatchOn)
	changes := report.Changes{}
	if err == nil && old == nil && f.Mount && strings.HasPrefix(point, "/") && isLive(env) {
		var now *active
		if now, err = activeAt(env, point); err == nil && now == nil {
			changes["mount"], err = true, mounter{}.mount(env, want)
		}
	}
	if err == nil && (old == nil || !f.NotChange) {
		err = f.put(env, want, f.MatchOn, changes)
	}
	return planned(point, changes, err)
}
