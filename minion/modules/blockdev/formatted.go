// Package blockdev has the state that makes a file system on a device.
package blockdev

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

// Definitions lists the blockdev functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "blockdev.formatted", Summary: "Makes a file system on a device that holds no data.",
		Traits: state.Traits{Writing: state.NoText, NeverPruned: true},
		New:    func() state.Function { return &formatted{Type: "ext4"} },
	}}
}

type formatted struct {
	Name       string `arg:"name" doc:"The block device, or an image file."`
	Type       string `arg:"fs_type" doc:"The type of file system."`
	Force      bool   `arg:"force" doc:"Destroy any other file system, partition table or data on the device."`
	InodeSize  int    `arg:"inode_size" doc:"For ext and xfs, the bytes of an inode. For ext, 1024 and more is the bytes of space for each inode, as in Salt."`
	LazyTables *bool  `arg:"lazy_itable_init" doc:"For ext, whether the inode tables are filled only after mounting."`
	FAT        int    `arg:"fat" doc:"For FAT, 12, 16 or 32."`
}

// typeKey is the key of the fact that predicts a device's file system.
type typeKey string

var typeForm = regexp.MustCompile(`^[a-z0-9][a-z0-9_]*$`)

// printedType is the type as blkid names it.
func (f *formatted) printedType() string {
	if f.Type == "fat" || f.Type == "msdos" {
		return "vfat"
	}
	return f.Type
}

func (f *formatted) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Absolute("name", f.Name)
	if err != nil {
		return state.Plan{}, err
	}
	options, err := f.options()
	if err != nil {
		return state.Plan{}, err
	}
	device, err := findDevice(env.Host.View, name)
	if err != nil {
		return state.Plan{}, err
	}
	if env.Host.Pending(device) {
		return state.Plan{Comment: "Format " + name + " if it is blank", Unsure: "an earlier state is still to write it"}, nil
	}
	found, predicted := host.Fact[content](env.Host.View, typeKey(device))
	if !predicted {
		if found, err = probe(ctx, env.Host.View, device); err != nil {
			return state.Plan{}, err
		}
	}
	if found.fileSystem == f.printedType() {
		return state.Plan{Comment: name + " is formatted with " + f.Type}, nil
	}
	// A repair of drift runs with nobody watching.
	force := f.Force && !env.Drift
	if err := cmp.Or(f.checkFree(device, found, force), tool.Require("mkfs."+f.Type)); err != nil {
		return state.Plan{}, err
	}
	env.Host.Act(host.Action{
		UnknownEffects: host.CommandEffects, // such as the links in /dev/disk
		Predict:        func(facts host.Facts) { facts.Assume(typeKey(device), content{fileSystem: f.printedType()}) },
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			return f.format(ctx, live, device, options, force)
		},
	})
	plan := state.Plan{Comment: "Format " + name + " with " + f.Type, Changes: report.Changes{"old": found.fileSystem, "new": f.Type}}
	if found.String() != "" {
		plan.Comment += ", which destroys " + found.String()
	}
	return plan, nil
}

func findDevice(view host.View, name string) (string, error) {
	info, err := view.Stat(name)
	switch {
	case host.IsMissing(err):
		return "", state.Missing("%s does not exist", name)
	case err != nil:
		return "", err
	case !info.IsFile() && info.Mode.Type() != fs.ModeDevice:
		return "", arguments.Invalid("name", "%s is neither a block device nor a file", name)
	}
	return view.Resolve(name)
}

// checkFree fails unless the device may be written over.
func (f *formatted) checkFree(device string, found content, force bool) error {
	switch {
	case found.String() == "" || force:
		return checkUnused(device)
	case f.Force:
		return fmt.Errorf("%s holds %s; only an apply destroys that, and no repair of drift", device, found)
	}
	return fmt.Errorf("%s holds %s; set force: True to destroy that", device, found)
}

func (f *formatted) format(ctx context.Context, live *host.Live, device string, options []string, force bool) (host.Outcome, error) {
	found, err := probe(ctx, live.View, device)
	if err = cmp.Or(err, f.checkFree(device, found, force)); err != nil {
		return host.Outcome{Unchanged: true, Changes: report.Changes{}}, err
	}
	// A signature that mkfs does not happen to cover would still be taken for the device's.
	if found.String() != "" {
		err = tool.Program{Argv: []string{"wipefs", "--all", "--force"}}.Change(ctx, live, device)
	}
	if err == nil {
		err = tool.Program{Argv: append([]string{"mkfs." + f.Type}, options...)}.Change(ctx, live, device)
	}
	if err != nil {
		return host.Outcome{Unchanged: found.String() == "", Changes: report.Changes{}}, err
	}
	return host.Outcome{}, syncDevice(device)
}

func (f *formatted) options() (options []string, err error) {
	isExt := slices.Contains([]string{"ext2", "ext3", "ext4"}, f.Type)
	switch size := strconv.Itoa(f.InodeSize); {
	case !typeForm.MatchString(f.Type):
		return nil, arguments.Invalid("fs_type", "%q is not a type such as ext4", f.Type)
	case f.InodeSize == 0:
	case isExt && f.InodeSize < 1024:
		options = []string{"-I", size}
	case isExt:
		options = []string{"-i", size}
	case f.Type == "xfs":
		options = []string{"-i", "size=" + size}
	default:
		return nil, arguments.Invalid("inode_size", "it is only for ext and xfs")
	}
	switch {
	case f.LazyTables == nil:
	case !isExt:
		return nil, arguments.Invalid("lazy_itable_init", "it is only for ext")
	case *f.LazyTables:
		options = append(options, "-E", "lazy_itable_init=1")
	default:
		options = append(options, "-E", "lazy_itable_init=0")
	}
	if f.FAT != 0 {
		if f.printedType() != "vfat" || !slices.Contains([]int{12, 16, 32}, f.FAT) {
			return nil, arguments.Invalid("fat", "want 12, 16 or 32, and a FAT file system")
		}
		options = append(options, "-F", strconv.Itoa(f.FAT))
	}
	if flag := forceFlags[strings.TrimRight(f.printedType(), "234")]; f.Force && flag != "" {
		options = append(options, flag)
	}
	return options, nil
}

var forceFlags = map[string]string{"ext": "-F", "xfs": "-f", "btrfs": "-f", "f2fs": "-f", "vfat": "-I"}
