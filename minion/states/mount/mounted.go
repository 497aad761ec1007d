package mount

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/pyre"
	"kmaster/internal/report"
	"kmaster/minion/files"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type mounted struct {
	Name    string   `arg:"name" doc:"The mount point."`
	Device  string   `arg:"device,required" doc:"What to mount: a path, UUID=..., LABEL=... or a server's share."`
	Type    string   `arg:"fstype,required" doc:"The type of file system."`
	Options []string `arg:"opts" doc:"The options, as a list or with commas; a change remounts."`
	MakeDir bool     `arg:"mkmnt" doc:"Create a missing mount point."`
	Mount   bool     `arg:"mount" doc:"False only edits fstab."`
	Persist bool     `arg:"persist" doc:"False leaves fstab alone."`
	Dump    int      `arg:"dump" doc:"The dump field of fstab."`
	Pass    int      `arg:"pass_num" doc:"The order in which fsck checks it."`
	MatchOn []string `arg:"match_on" doc:"The fields that identify its line: auto, or some of device, name, fstype, opts, dump and pass_num."`
	table
	mounter
	DeviceNames      []string `arg:"device_name_regex" doc:"Patterns for other names that the mounted device may have."`
	Hidden           []string `arg:"hidden_opts" doc:"Options that the kernel does not list, and that must not cause a remount."`
	InvisibleOptions []string `arg:"extra_mount_invisible_options" doc:"More such options."`
	InvisibleKeys    []string `arg:"extra_mount_invisible_keys" doc:"More such options, by what precedes their =."`
}

func (m *mounted) entry() (entry, error) {
	at, err := mountPoint("name", m.Name)
	if err != nil {
		return entry{}, err
	}
	want := entry{m.Device, at, m.Type, strings.Join(m.Options, ","), strconv.Itoa(m.Dump), strconv.Itoa(m.Pass)}
	err = want.tidy("device", "fstype", "opts")
	return want, err
}

func (m *mounted) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	want, err := m.entry()
	if err != nil {
		return state.Plan{}, err
	}
	changes := report.Changes{}
	if _, absence := env.Host.Stat(want[point]); host.IsMissing(absence) && m.MakeDir {
		changes["mkmnt"] = want[point]
		err = files.MakeParents(env, want[point]+"/below", true, files.Owner{}, state.Mode{})
	}
	// Mounting goes first, so that a line that does not work never reaches fstab and stops a boot.
	if err == nil && m.Mount && isLive(env) {
		err = m.planLive(ctx, env, want, changes)
	}
	if err == nil && m.Persist {
		err = m.put(env, want, m.MatchOn, changes)
	}
	return planned(want[point], changes, err)
}

func (m *mounted) planLive(ctx context.Context, env *state.Env, want entry, changes report.Changes) error {
	now, err := activeAt(env, want[point])
	if err != nil {
		return err
	}
	if now == nil {
		changes["mount"] = true
		return m.mount(env, want)
	}
	if same, err := m.accepts(ctx, env, now, want); err != nil {
		return err
	} else if !same {
		changes["umount"], changes["mount"] = now.source, true
		return m.replace(env, want)
	}
	var old *entry
	if m.Persist {
		if old, err = m.find(env, want, m.MatchOn); err != nil {
			return err
		}
	}
	hidden := strings.Split(strings.Join(slices.Concat(m.Hidden, m.InvisibleOptions, m.InvisibleKeys), ","), ",")
	differing := now.differences(ctx, env, want, old, hidden)
	if len(differing) == 0 {
		return nil
	}
	for i, option := range differing {
		differing[i] = keyOf(option) // a value may be a credential
	}
	changes["remount"] = strings.Join(differing, ", ")
	return m.refresh(env, want)
}

func (m *mounted) accepts(ctx context.Context, env *state.Env, now *active, want entry) (bool, error) {
	for _, pattern := range m.DeviceNames {
		expression, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, &state.ArgumentError{Name: "device_name_regex", Err: err}
		}
		if match, err := expression.Match(now.source); match != nil || err != nil {
			return true, err
		}
	}
	return now.isOf(ctx, env, want)
}

func (m *mounted) replace(env *state.Env, want entry) error {
	if err := m.unmount(env, want[point]); err != nil {
		return err
	}
	return m.mount(env, want)
}

// refresh gives a mount its options. NFS and FUSE do not take new ones by a remount.
func (m *mounted) refresh(env *state.Env, want entry) error {
	if strings.HasPrefix(want[fsType], "nfs") || strings.HasPrefix(want[fsType], "fuse") {
		return m.replace(env, want)
	}
	return m.remount(env, want)
}

// React implements state.Reactor.
func (m *mounted) React(_ context.Context, env *state.Env) (state.Plan, error) {
	want, err := m.entry()
	if err != nil || !m.Mount || !isLive(env) {
		return planned(want[point], nil, err)
	}
	return planned(want[point], report.Changes{"remount": true}, m.remount(env, want))
}
