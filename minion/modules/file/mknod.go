package file

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type mknod struct {
	Name  string `arg:"name" doc:"The absolute path."`
	Type  string `arg:"ntype,required" doc:"p for a named pipe, c for a character device, b for a block device."`
	Major int    `arg:"major" doc:"The device's major number."`
	Minor int    `arg:"minor" doc:"Its minor number."`
	files.Ownership
	Mode state.Mode `arg:"mode" doc:"The mode in octal; by default 0600."`
}

var nodeTypes = map[string]struct {
	mode fs.FileMode
	name string
}{
	"p": {fs.ModeNamedPipe, "named pipe"},
	"c": {fs.ModeDevice | fs.ModeCharDevice, "character device"},
	"b": {fs.ModeDevice, "block device"},
}

// The kernel has 12 bits for the one number, and 20 for the other.
const maxMajor, maxMinor = 1<<12 - 1, 1<<20 - 1

func (m *mknod) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", m.Name)
	kind, known := nodeTypes[m.Type]
	isDevice := kind.mode&fs.ModeDevice != 0
	switch {
	case err != nil:
		return state.Plan{}, err
	case !known:
		return state.Plan{}, arguments.Invalid("ntype", "want p, c or b")
	case m.Mode.Keep:
		return state.Plan{}, arguments.Invalid("mode", "keep needs a source")
	case m.Major < 0 || m.Major > maxMajor || m.Minor < 0 || m.Minor > maxMinor:
		return state.Plan{}, arguments.Invalid("major", "want 0 to %d, and a minor of 0 to %d", maxMajor, maxMinor)
	case isDevice && env.Host.Staged() && os.Geteuid() != 0:
		return state.Plan{}, host.ErrStaged
	}
	owner, err := m.Resolve(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	node := host.MakeNode{Path: name, Mode: kind.mode | m.Mode.Or(0o600), Owner: owner.IDs()}
	if isDevice {
		node.Number = unix.Mkdev(uint32(m.Major), uint32(m.Minor))
	}
	info, err := env.Host.Lstat(name)
	switch {
	case host.IsMissing(err):
		if _, err := env.Host.Stat(path.Dir(name)); host.IsMissing(err) && !env.Host.Staged() {
			return state.Plan{}, state.Missing("the parent folder %s does not exist", path.Dir(name))
		}
		if err = files.MakeParents(env, name, false, owner, state.Mode{}); err == nil {
			err = env.Host.Propose(node)
		}
		return state.Plan{Comment: "Create the " + kind.name + " " + name, Changes: report.Changes{"new": name}, Unsure: env.MayCreate(name)}, err
	case err != nil:
		return state.Plan{}, err
	case info.Mode.Type() != kind.mode:
		return state.Plan{}, fmt.Errorf("%s exists, and is not a %s", name, kind.name)
	case isDevice && info.Number != node.Number:
		return state.Plan{}, fmt.Errorf("%s exists with the numbers %d and %d", name, unix.Major(info.Number), unix.Minor(info.Number))
	}
	changes, err := files.SetAttributes(env, name, info, owner, files.Mode(node.Mode))
	return planned(name, changes, err)
}
