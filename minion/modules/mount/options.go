package mount

import (
	"context"
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
)

var (
	// invisible options are for mount or its helpers, and the kernel does not list them.
	invisible = []string{
		"_netdev", "actimeo", "auto", "backup-volfile-servers", "bg", "bind", "comment", "cred", "credentials", "defaults", "delay_connect",
		"direct-io-mode", "fg", "group", "intr", "iversion", "loop", "loud", "newinstance", "noauto", "nobootwait", "nofail", "nointr", "noiversion",
		"nonempty", "nouser", "offset", "owner", "password", "port", "private", "rbind", "reconnect", "remount", "retry", "rprivate", "rshared",
		"rslave", "runbindable", "secretfile", "shared", "silent", "sizelimit", "slave", "soft", "transform_symlinks", "unbindable", "user", "users",
	}
	// opposites are the options that hold when the kernel lists none of some others.
	opposites = map[string][]string{
		"rw": {"ro"}, "exec": {"noexec"}, "suid": {"nosuid"}, "dev": {"nodev"}, "async": {"sync"}, "atime": {"noatime"}, "diratime": {"nodiratime"},
		"strictatime": {"relatime", "noatime"}, "norelatime": {"relatime"}, "nolazytime": {"lazytime"}, "nomand": {"mand"}, "symfollow": {"nosymfollow"},
		"acl": {"noacl"}, "user_xattr": {"nouser_xattr"}, "barrier": {"nobarrier"}, "nodiscard": {"discard"}, "ac": {"noac"}, "lock": {"nolock"},
		"cto": {"nocto"}, "inode32": {"inode64"},
	}
	// clearable are the flags that a remount takes away when they are no longer given.
	clearable = []string{"ro", "noexec", "nosuid", "nodev", "sync"}
)

// isGeneric reports whether an option is a flag that the kernel lists in the same way for every file system.
func isGeneric(option string) bool {
	return slices.Contains(clearable, option) || slices.Contains([]string{
		"rw", "exec", "suid", "dev", "async", "atime", "noatime", "diratime", "nodiratime", "relatime", "strictatime", "nosymfollow",
	}, option)
}

// contradict reports whether two options are settings of one thing.
func contradict(a, b string) bool {
	return a != b && (strings.TrimPrefix(keyOf(a), "no") == strings.TrimPrefix(keyOf(b), "no") ||
		slices.Contains(opposites[a], b) || slices.Contains(opposites[b], a))
}

// effective leaves out the options that a later one overrides.
func effective(options []string) []string {
	var kept []string
	for i, option := range options {
		if !slices.ContainsFunc(options[i+1:], func(later string) bool { return contradict(option, later) }) {
			kept = append(kept, option)
		}
	}
	return kept
}

// listing is a mount's options in canonical form.
type listing struct {
	*active
	listed []string
}

func (a *active) listing(ctx context.Context, view host.View) listing {
	printed := a.options
	// ext4 leaves its defaults out of the table of mounts, and has the whole list elsewhere.
	if device, err := view.Resolve("/sys/dev/block/" + a.number); err == nil && a.number != "" && strings.HasPrefix(a.fsType, "ext") {
		text, _ := view.ReadFile("/proc/fs/ext4/" + path.Base(device) + "/options") // without it, the table must do
		printed = slices.Concat(printed, slices.DeleteFunc(strings.Fields(text), isGeneric))
	}
	l := listing{active: a}
	for _, option := range effective(printed) {
		l.listed = append(l.listed, canonical(ctx, view, a.fsType, option))
	}
	for _, option := range defaults(a.fsType) {
		if !l.hasKey(keyOf(option)) {
			l.listed = append(l.listed, option)
		}
	}
	return l
}

func (l listing) hasKey(key string) bool {
	return slices.ContainsFunc(l.listed, func(option string) bool { return keyOf(option) == key })
}

// neverWritable reports whether the file system is read-only by nature.
func (l listing) neverWritable() bool {
	return slices.Contains([]string{"iso9660", "squashfs", "erofs", "cramfs", "romfs", "fuse.squashfuse", "fuse.snapfuse", "fuse.fuseiso"}, l.fsType) ||
		(l.fsType == "overlay" && !l.hasKey("upperdir"))
}

// shows reports whether the mount has a canonical option.
func (l listing) shows(option string) bool {
	if others, isDefault := opposites[option]; isDefault {
		return !slices.ContainsFunc(others, l.hasKey)
	}
	if mask, isMask := strings.CutPrefix(option, "umask="); isMask && !l.hasKey("umask") { // FAT lists it as two
		return l.shows("fmask="+mask) && l.shows("dmask="+mask)
	}
	return slices.ContainsFunc(l.listed, func(listed string) bool { return means(listed, option) })
}

// hints is what a state says about options that the kernel does not list as they are given.
type hints struct {
	hidden       []string
	translations map[string]string
}

// lacking returns the wanted options that the listing does not show, in canonical form.
func (l listing) lacking(ctx context.Context, view host.View, want entry, h hints) []string {
	var lacking []string
	wanted := effective(want.optionList())
	if !slices.Contains(wanted, "ro") && !slices.Contains(wanted, "rw") && !l.neverWritable() {
		wanted = append(wanted, "rw")
	}
	for _, given := range wanted {
		option, translated := h.translations[given]
		if !translated {
			option = given
		}
		option = canonical(ctx, view, l.fsType, option)
		key := keyOf(option)
		unseen := slices.Contains(invisible, key) || strings.HasPrefix(strings.ToLower(key), "x-") || (key == "size" && l.fsType == "ramfs") ||
			slices.Contains(h.hidden, given) || slices.Contains(h.hidden, keyOf(given))
		if !unseen && !l.shows(option) {
			lacking = append(lacking, option)
		}
	}
	return lacking
}

// leftOver returns the flags that the mount still has from an old line of fstab.
func (a *active) leftOver(want entry, old *entry) []string {
	var flags []string
	for _, flag := range clearable {
		if old != nil && slices.Contains(old.optionList(), flag) && !slices.Contains(want.optionList(), flag) && slices.Contains(a.options, flag) {
			flags = append(flags, flag)
		}
	}
	return flags
}
