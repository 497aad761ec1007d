package mount

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/minion/accounts"
	"kmaster/minion/state"
)

var (
	// invisible options are for mount or its helpers, and the kernel does not list them.
	invisible = []string{
		"_netdev", "actimeo", "auto", "backup-volfile-servers", "bg", "bind", "comment", "credentials", "defaults", "delay_connect",
		"direct-io-mode", "fg", "group", "intr", "loop", "noauto", "nobootwait", "nofail", "nointr", "nonempty", "nouser", "offset", "owner",
		"password", "port", "private", "rbind", "reconnect", "retry", "rprivate", "rshared", "rslave", "secretfile", "shared", "sizelimit",
		"slave", "soft", "transform_symlinks", "user", "users",
	}
	// opposites are the options that hold when the kernel does not list another.
	opposites = map[string]string{
		"rw": "ro", "exec": "noexec", "suid": "nosuid", "dev": "nodev", "async": "sync", "atime": "noatime", "diratime": "nodiratime",
		"strictatime": "relatime", "norelatime": "relatime", "nolazytime": "lazytime", "acl": "noacl", "user_xattr": "nouser_xattr",
	}
	// unlisted is what a keyed option is when the kernel leaves it out.
	unlisted = []string{"mode=1777", "uid=0", "gid=0"}
	sizeForm = regexp.MustCompile(`^(\d+)([kmgt%]?)$`)
)

func keyOf(option string) string {
	key, _, _ := strings.Cut(option, "=")
	return key
}

// listed returns an option as the kernel would list it.
func listed(ctx context.Context, env *state.Env, option string) string {
	switch key, setting, _ := strings.Cut(option, "="); key {
	case "size":
		if parts := sizeForm.FindStringSubmatch(strings.ToLower(setting)); parts != nil && parts[2] != "%" {
			size, _ := strconv.ParseInt(parts[1], 10, 64) // digits, by the pattern
			if parts[2] != "" {
				size <<= 10 * (1 + strings.Index("kmgt", parts[2]))
			}
			page := int64(os.Getpagesize())
			return "size=" + strconv.FormatInt((size+page-1)/page*page>>10, 10) + "k"
		}
	case "mode":
		return "mode=" + strings.TrimLeft(setting, "0")
	case "nfsvers":
		return "vers=" + setting
	case "uid":
		if user, err := accounts.LookupUser(ctx, env.Host.View, setting); err == nil {
			return "uid=" + strconv.Itoa(user.UID)
		}
	case "gid":
		if group, err := accounts.LookupGroup(ctx, env.Host.View, setting); err == nil {
			return "gid=" + strconv.Itoa(group.GID)
		}
	case "tcp", "udp":
		return "proto=" + key
	}
	return option
}

// shows reports whether the mount has an option, and whether that can be told at all.
func (a *active) shows(ctx context.Context, env *state.Env, option string, hidden []string) (has, visible bool) {
	key := keyOf(option)
	if slices.Contains(invisible, key) || slices.Contains(hidden, key) || slices.Contains(hidden, option) ||
		strings.HasPrefix(strings.ToLower(key), "x-") || (key == "size" && (a.fsType == "ramfs" || strings.HasSuffix(option, "%"))) {
		return false, false
	}
	if opposite, isDefault := opposites[option]; isDefault {
		return !slices.Contains(a.options, opposite), true
	}
	option = listed(ctx, env, option)
	keyed := false
	for _, other := range a.options {
		// NFS lists the minor version that it agreed on.
		if other = listed(ctx, env, other); other == option || (keyOf(option) == "vers" && strings.HasPrefix(other, option+".")) {
			return true, true
		}
		keyed = keyed || keyOf(other) == key
	}
	return !keyed && slices.Contains(unlisted, option), true
}

// clearable are the flags that a remount takes away when they are no longer given.
var clearable = []string{"ro", "noexec", "nosuid", "nodev", "sync"}

// differences lists the wanted options that the mount lacks, and the flags that it still has from an old line of fstab.
func (a *active) differences(ctx context.Context, env *state.Env, want entry, old *entry, hidden []string) []string {
	var differing []string
	for _, option := range want.optionList() {
		if has, visible := a.shows(ctx, env, option, hidden); visible && !has {
			differing = append(differing, option)
		}
	}
	for _, flag := range clearable {
		if old != nil && slices.Contains(old.optionList(), flag) && !slices.Contains(want.optionList(), flag) && slices.Contains(a.options, flag) {
			differing = append(differing, "without "+flag)
		}
	}
	return differing
}
