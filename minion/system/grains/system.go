package grains

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// systemdLibraries are where systemd keeps libsystemd-shared-VERSION.so, whose name spares running systemctl.
var systemdLibraries = []string{
	"usr/lib/x86_64-linux-gnu/systemd", "usr/lib/aarch64-linux-gnu/systemd", "usr/lib64/systemd", "usr/lib/systemd", "lib/systemd",
}

func (m machine) addSystem(grains *value.Dict) {
	grains.Update(value.NewDict(
		"kernel", "Linux",
		"kernelrelease", m.read("proc/sys/kernel/osrelease"),
		"kernelversion", m.read("proc/sys/kernel/version"),
		"machine_id", m.read("etc/machine-id"),
		"init", "unknown",
		"ps", "ps -efHww",
		"transactional", false,
		"selinux", m.selinux(),
		"locale_info", m.locale(),
	))
	if m.has("run/systemd/system") {
		grains.Set("init", "systemd")
		grains.Set("systemd", value.NewDict("version", m.systemdVersion(), "features", ""))
	}
	addProcess(grains)
}

func (m machine) systemdVersion() string {
	const prefix = "libsystemd-shared-"
	for _, folder := range systemdLibraries {
		if found, _ := fs.Glob(m.root, folder+"/"+prefix+"*.so"); len(found) > 0 {
			version := strings.TrimPrefix(path.Base(found[len(found)-1]), prefix)
			return version[:strings.IndexAny(version, ".-")]
		}
	}
	return ""
}

func (m machine) selinux() *value.Dict {
	switch m.read("sys/fs/selinux/enforce") {
	case "1":
		return value.NewDict("enabled", true, "enforced", "Enforcing")
	case "0":
		return value.NewDict("enabled", true, "enforced", "Permissive")
	}
	return value.NewDict("enabled", false, "enforced", "Disabled")
}

// locale describes the system's setting rather than the minion's, which depends on who started it.
func (m machine) locale() *value.Dict {
	lang := settings(cmp.Or(m.read("etc/locale.conf"), m.read("etc/default/locale")), "=")["LANG"]
	language, encoding, _ := strings.Cut(cmp.Or(lang, "C.UTF-8"), ".")
	target, _ := fs.ReadLink(m.root, "etc/localtime")
	_, zone, _ := strings.Cut(target, "zoneinfo/")
	return value.NewDict(
		"defaultlanguage", language, "defaultencoding", cmp.Or(encoding, "UTF-8"), "detectedencoding", "utf-8",
		"timezone", cmp.Or(strings.TrimPrefix(zone, "Etc/"), "UTC"),
	)
}

func addProcess(grains *value.Dict) {
	uid, gid := os.Geteuid(), os.Getegid()
	username, groupname := strconv.Itoa(uid), strconv.Itoa(gid)
	if account, err := user.LookupId(username); err == nil {
		username = account.Username
	}
	if group, err := user.LookupGroupId(groupname); err == nil {
		groupname = group.Name
	}
	grains.Update(value.NewDict(
		"uid", uid, "gid", gid, "username", username, "groupname", groupname,
		"shell", cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "path", os.Getenv("PATH"),
		"systempath", value.Strings(strings.Split(os.Getenv("PATH"), ":")),
	))
}
