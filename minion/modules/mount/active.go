package mount

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// active is a file system that is mounted.
type active struct {
	source, fsType string
	number         string // major:minor; empty in a prediction
	options        []string
	sharesDisk     bool // its block device is mounted elsewhere too
}

// activeKey is the key of the fact that predicts what is mounted at a point.
type activeKey string

// activeAt returns the topmost mount at a point, or nil.
func activeAt(view host.View, name string) (*active, error) {
	name, err := view.Resolve(name)
	if err != nil {
		return nil, err
	}
	if predicted, ok := host.Fact[*active](view, activeKey(name)); ok {
		return predicted, nil
	}
	text, err := view.ReadFile("/proc/self/mountinfo")
	var top *active
	mounts := map[string]int{}
	for line := range strings.Lines(text) {
		before, after, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		own, super := strings.Split(before, " "), strings.Split(after, " ")
		if len(own) < 6 || len(super) < 3 {
			continue
		}
		mounts[own[2]]++
		if unescape(own[4]) != name {
			continue
		}
		// Whether this mount is read-only is in its own options, whatever the file system's say.
		shared := slices.DeleteFunc(strings.Split(unescape(super[2]), ","), func(option string) bool { return option == "rw" })
		top = &active{source: unescape(super[1]), fsType: super[0], number: own[2], options: append(strings.Split(own[5], ","), shared...)}
	}
	if top != nil {
		top.sharesDisk = mounts[top.number] > 1 && !strings.HasPrefix(top.number, "0:")
	}
	return top, err
}

// isOf reports whether the mount is of the wanted device, by whichever of its names.
func (a *active) isOf(ctx context.Context, env *state.Env, want entry) (bool, error) {
	if _, afterHelper, _ := strings.Cut(want[device], "#"); a.source == want[device] || a.source == afterHelper {
		return true, nil
	}
	if a.number != "" && want.isBind() {
		from, fromErr := os.Stat(want[device])
		to, toErr := os.Stat(want[point])
		return fromErr == nil && toErr == nil && os.SameFile(from, to), nil
	}
	if !path.IsAbs(want[device]) && !isTag(want[device]) {
		// A server's share is known by its name. For tmpfs and its like, the name means nothing.
		return strings.TrimRight(a.source, "/") == strings.TrimRight(want[device], "/") ||
			(!strings.Contains(want[device], ":") && a.fsType == want[fsType]), nil
	}
	node, err := deviceNode(ctx, env, want[device])
	if err != nil {
		return false, err
	}
	source, _ := env.Host.Resolve(a.source)                                            // what is not a path matches none
	image, _ := env.Host.ReadFile("/sys/dev/block/" + a.number + "/loop/backing_file") // only loop devices have one
	return node == source || node == strings.TrimSuffix(image, "\n") || (a.number != "" && deviceNumber(node) == a.number), nil
}

var tags = []string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}

func isTag(name string) bool {
	tag, _, _ := strings.Cut(name, "=")
	return slices.Contains(tags, tag)
}

// deviceNode returns the path that a device's path or tag leads to.
func deviceNode(ctx context.Context, env *state.Env, name string) (_ string, err error) {
	if isTag(name) {
		name, err = findDevice(ctx, env, name)
		if err != nil {
			return "", err
		}
	}
	return env.Host.Resolve(name)
}

func findDevice(ctx context.Context, env *state.Env, tag string) (string, error) {
	result, err := tool.Query(ctx, env, process.Command{Argv: []string{"findfs", tag}})
	if err == nil && result.Code != 0 {
		err = state.Missing("no device has %s", tag)
	}
	return strings.TrimSpace(result.Stdout), err
}

func deviceNumber(node string) string {
	info, err := os.Stat(node)
	if err != nil || info.Mode()&os.ModeDevice == 0 {
		return ""
	}
	number := uint64(info.Sys().(*syscall.Stat_t).Rdev) //nolint:unconvert // narrower on some systems
	return fmt.Sprintf("%d:%d", unix.Major(number), unix.Minor(number))
}
