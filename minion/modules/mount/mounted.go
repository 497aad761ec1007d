package mount

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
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
	DeviceNames      []string    `arg:"device_name_regex" doc:"Patterns for other names that the mounted device may have."`
	Hidden           []string    `arg:"hidden_opts" doc:"Options that the kernel does not list, and that must not cause a remount."`
	InvisibleOptions []string    `arg:"extra_mount_invisible_options" doc:"More such options."`
	InvisibleKeys    []string    `arg:"extra_mount_invisible_keys" doc:"More such options, by what precedes their =."`
	IgnoredKeys      *value.Dict `arg:"extra_mount_ignore_fs_keys" doc:"More such options, in a list for each type of file system."`
	Translations     *value.Dict `arg:"extra_mount_translate_options" doc:"What the kernel lists in place of an option, such as tcp: proto=tcp."`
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
	h, err := m.hints()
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
		err = m.planLive(ctx, env, want, h, changes)
	}
	if err == nil && m.Persist {
		err = m.put(env, want, m.MatchOn, changes)
	}
	if err == nil && changes["remount"] != nil {
		env.Host.Act(confirmRemount(acceptedAt(env, want[point]), want, h))
	}
	return planned(want[point], changes, err)
}

func (m *mounted) hints() (hints, error) {
	h := hints{translations: map[string]string{}}
	hidden := slices.Concat(m.Hidden, m.InvisibleOptions, m.InvisibleKeys)
	if m.IgnoredKeys != nil {
		keys := []value.Value{m.IgnoredKeys.Get(m.Type)}
		if list, isList := keys[0].(*value.List); isList {
			keys = list.Items
		}
		for _, key := range keys {
			if key == nil {
				continue
			}
			text, err := arguments.Scalar(key)
			if err != nil {
				return h, &arguments.Error{Name: "extra_mount_ignore_fs_keys", Err: err}
			}
			hidden = append(hidden, text)
		}
	}
	h.hidden = strings.Split(strings.Join(hidden, ","), ",")
	if m.Translations != nil {
		for given, listed := range m.Translations.All() {
			text, err := arguments.Scalar(listed)
			if err != nil {
				return h, &arguments.Error{Name: "extra_mount_translate_options", Err: err}
			}
			h.translations[value.Str(given)] = text
		}
	}
	return h, nil
}

// confirmRemount fails if the kernel has passed over an option, as it does with those that only a new mount can set.
// It follows the change to fstab, which is how such an option comes into force.
func confirmRemount(known accepted, want entry, h hints) host.Action {
	return host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		now, err := activeAt(live.View, want[point])
		if err != nil || now == nil {
			return host.Outcome{}, err
		}
		if keys := known.unexplained(ctx, live.View, now, want, h); slices.Contains(keys, "rw") {
			err = fmt.Errorf("after a remount, %s is still read-only; make its device writable, or put ro in opts", want[point])
		} else if len(keys) > 0 {
			err = fmt.Errorf("after a remount, %s still lacks the wanted %s; unmount it and apply again, or name in hidden_opts what the kernel never lists",
				want[point], strings.Join(keys, ", "))
		}
		return host.Outcome{}, err
	}}
}

func (m *mounted) planLive(ctx context.Context, env *state.Env, want entry, h hints, changes report.Changes) error {
	now, err := activeAt(env.Host.View, want[point])
	if err != nil {
		return err
	}
	if now == nil {
		changes["mount"] = true
		return m.mount(ctx, env, want)
	}
	if same, err := m.accepts(ctx, env, now, want); err != nil {
		return err
	} else if !same {
		changes["umount"], changes["mount"] = now.source, true
		return m.replace(ctx, env, want)
	}
	var old *entry
	if m.Persist {
		old, err = m.find(env, want, m.MatchOn)
		if err != nil {
			return err
		}
	}
	differing := acceptedAt(env, want[point]).unexplained(ctx, env.Host.View, now, want, h)
	for _, flag := range now.leftOver(want, old) {
		differing = append(differing, "without "+flag)
	}
	if len(differing) == 0 {
		return nil
	}
	changes["remount"] = strings.Join(differing, ", ")
	if slices.Contains(differing, "rw") {
		want[options] += ",rw" // a remount need not clear a flag that is not named
	}
	return m.refresh(ctx, env, want)
}

func (m *mounted) accepts(ctx context.Context, env *state.Env, now *active, want entry) (bool, error) {
	for _, pattern := range m.DeviceNames {
		expression, err := re.Compile(pattern, 0)
		if err != nil {
			return false, &arguments.Error{Name: "device_name_regex", Err: err}
		}
		if match, err := expression.Match(now.source); match != nil || err != nil {
			return true, err
		}
	}
	if acceptedAt(env, want[point]).has(nameDigest(now, want)) {
		return true, nil
	}
	return now.isOf(ctx, env, want)
}

func (m *mounted) replace(ctx context.Context, env *state.Env, want entry) error {
	if err := m.unmount(env, want[point]); err != nil {
		return err
	}
	return m.mount(ctx, env, want)
}

// refresh gives a mount its options. NFS and FUSE do not take new ones by a remount.
func (m *mounted) refresh(ctx context.Context, env *state.Env, want entry) error {
	if strings.HasPrefix(want[fsType], "nfs") || strings.HasPrefix(want[fsType], "fuse") {
		return m.replace(ctx, env, want)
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
