// Package mount has the states that mount file systems, turn on swap and edit fstab.
package mount

import (
	"cmp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// Definitions lists the mount functions.
func Definitions() []state.Definition {
	usual, defaults, auto := table{Config: "/etc/fstab"}, []string{"defaults"}, []string{"auto"}
	definitions := []state.Definition{
		{Name: "mount.mounted", Summary: "Mounts a file system, now and at every boot; a watch remounts it.",
			Traits: state.Traits{IgnoresUnknown: true},
			New: func() state.Function {
				return &mounted{table: usual, Options: defaults, MatchOn: auto, Persist: true, Mount: true}
			},
			Unsupported: []string{"bind_mount_copy_active_opts=False"}},
		{Name: "mount.unmounted", Summary: "Unmounts a file system.",
			Traits: state.Traits{IgnoresUnknown: true},
			New:    func() state.Function { return &unmounted{table: usual} }},
		{Name: "mount.swap", Summary: "Turns on swap, now and at every boot.",
			New: func() state.Function { return &swap{table: usual, Persist: true} }},
		{Name: "mount.fstab_present", Summary: "Sets a line of fstab, and mounts a new one.",
			New: func() state.Function {
				return &fstabPresent{fstabAbsent: fstabAbsent{table: usual}, Options: defaults, MatchOn: auto, Mount: true, AtBoot: true}
			}},
		{Name: "mount.fstab_absent", Summary: "Removes a line of fstab.",
			New: func() state.Function { return &fstabAbsent{table: usual} }},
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
