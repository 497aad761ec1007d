package mount

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// spec returns the device's name in the form that mount_by asks for.
func (f *fstabAbsent) spec(ctx context.Context, env *state.Env) (string, error) {
	name, tag := strings.TrimSpace(f.Name), strings.ToUpper(f.By)
	switch {
	case tag == "":
		return f.Name, nil
	case !slices.Contains(tags, tag) && tag != "DEVICE":
		return "", arguments.Invalid("mount_by", "want device, label, uuid, partlabel or partuuid")
	case strings.HasPrefix(name, tag+"="), tag == "DEVICE" && strings.HasPrefix(name, "/"):
		return name, nil
	case !isTag(name) && !strings.HasPrefix(name, "/"):
		return "", arguments.Invalid("mount_by", "%q is neither the path of a device nor a tag such as LABEL=data", name)
	case env.Host.Staged():
		return "", host.ErrStaged
	}
	if isTag(name) {
		var err error
		name, err = findDevice(ctx, env, name)
		if err != nil || tag == "DEVICE" {
			return name, err
		}
	}
	// Its cache may be older than the file system, and a dry run must not write one.
	result, err := tool.Query(ctx, env, process.Command{Argv: []string{"blkid", "-c", "/dev/null", "-o", "value", "-s", tag, name}})
	found := strings.TrimSuffix(result.Stdout, "\n")
	if err == nil && found == "" {
		err = state.Missing("blkid finds no %s for %s", tag, name)
	}
	if err != nil {
		return "", err
	}
	return tag + "=" + found, edit.OneLine("mount_by", found)
}
