package mount

import (
	"context"
	"math/bits"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
)

// This file brings the spellings of an option to one form, so that what a state gives compares with what the kernel prints.

// synonyms holds options that mean another, for every type of file system and then for single ones.
var synonyms = map[string]map[string]string{
	"": {
		"tcp": "proto=tcp", "udp": "proto=udp", "rdma": "proto=rdma", "barrier=1": "barrier", "barrier=0": "nobarrier",
		"utf8=1": "utf8", "utf8=true": "utf8", "utf8=yes": "utf8",
	},
	"proc": {"hidepid=0": "hidepid=off", "hidepid=1": "hidepid=noaccess", "hidepid=2": "hidepid=invisible", "hidepid=4": "hidepid=ptraceable"},
	"xfs": {
		"uquota": "usrquota", "quota": "usrquota", "gquota": "grpquota", "pquota": "prjquota", "qnoenforce": "uqnoenforce", "bsdgroups": "grpid",
	},
	"btrfs": {
		"compress": "compress=zlib:3", "compress=zlib": "compress=zlib:3", "compress=zstd": "compress=zstd:3", "discard": "discard=sync",
		"compress-force": "compress-force=zlib:3", "compress-force=zlib": "compress-force=zlib:3", "compress-force=zstd": "compress-force=zstd:3",
		"space_cache=v1": "space_cache",
	},
	"cifs": {"guest": "sec=none"},
}

var (
	cifsKeys   = map[string]string{"dom": "domain", "workgroup": "domain", "user": "username", "pass": "password"}
	octalKeys  = []string{"mode", "ptmxmode", "umask", "fmask", "dmask", "file_mode", "dir_mode"}
	amountKeys = []string{"size", "nr_inodes", "pagesize", "min_size", "logbsize", "allocsize", "max_inline"}
	amountForm = regexp.MustCompile(`^(\d+)([kmgtpe]?)$`)
)

func keyOf(option string) string {
	key, _, _ := strings.Cut(option, "=")
	return key
}

// canonical returns the one form of an option for a type of file system.
func canonical(ctx context.Context, view host.View, fsType, option string) string {
	for _, table := range []string{fsType, ""} {
		if other, found := synonyms[table][option]; found {
			return other
		}
	}
	key, setting, keyed := strings.Cut(option, "=")
	if !keyed {
		return option
	}
	if other, found := cifsKeys[key]; found && fsType == "cifs" {
		key = other
	}
	setting = strings.Trim(setting, `"`)
	switch {
	case slices.Contains(octalKeys, key):
		setting = "0" + strings.TrimLeft(setting, "0")
	case key == "nr_blocks" && fsType == "tmpfs":
		if blocks, ok := amount(setting); ok {
			key, setting = "size", strconv.FormatUint(blocks*pageSize(), 10)
		}
	case slices.Contains(amountKeys, key):
		if number, ok := amount(setting); ok && key == "size" {
			setting = strconv.FormatUint((number+pageSize()-1)/pageSize()*pageSize(), 10)
		} else if ok {
			setting = strconv.FormatUint(number, 10)
		}
	case key == "nfsvers":
		key = "vers"
	case key == "subvol":
		setting = "/" + strings.Trim(setting, "/")
	case key == "uid":
		if user, err := accounts.LookupUser(ctx, view, setting); err == nil {
			setting = strconv.Itoa(user.UID)
		}
	case key == "gid":
		if group, err := accounts.LookupGroup(ctx, view, setting); err == nil {
			setting = strconv.Itoa(group.GID)
		}
	}
	return key + "=" + setting
}

func pageSize() uint64 { return uint64(os.Getpagesize()) }

// amount reads a number with perhaps a binary suffix, such as 1k.
func amount(text string) (uint64, bool) {
	parts := amountForm.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, false
	}
	number, err := strconv.ParseUint(parts[1], 10, 64)
	shift := 0
	if parts[2] != "" {
		shift = 10 * (1 + strings.Index("kmgtpe", parts[2]))
	}
	return number << shift, err == nil && bits.Len64(number)+shift < 64
}

// means reports whether a listed option is the wanted one. Both are canonical.
func means(listed, wanted string) bool {
	switch key, setting, _ := strings.Cut(wanted, "="); {
	case listed == wanted:
		return true
	case keyOf(listed) != key:
		return false
	case key == "vers": // NFS lists the minor version that it agreed on
		return strings.HasPrefix(listed, wanted+".")
	case key == "size" && strings.HasSuffix(setting, "%"):
		// The kernel prints bytes, and has had a little more or less memory since it worked them out.
		percent, isNumber := amount(strings.TrimSuffix(setting, "%"))
		size, isSize := amount(strings.TrimPrefix(listed, "size="))
		share := memory() / 100 * percent
		return isNumber && isSize && max(size, share)-min(size, share) <= memory()/200
	}
	return false
}

// defaults returns what keyed options are when the kernel leaves them out, in canonical form.
func defaults(fsType string) []string {
	usual := []string{"uid=0", "gid=0"}
	switch fsType {
	case "tmpfs":
		half := memory() / pageSize() / 2
		return append(usual, "mode=01777", "huge=never", "size="+strconv.FormatUint(half*pageSize(), 10), "nr_inodes="+strconv.FormatUint(half, 10))
	case "ramfs", "hugetlbfs":
		return append(usual, "mode=0755")
	case "proc":
		return append(usual, "hidepid=off")
	}
	return usual
}
