package grains

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// osNames maps the ID of os-release to Salt's os grain, where that is not NAME without "Linux".
var osNames = map[string]string{
	"rhel": "RedHat", "ol": "OEL", "almalinux": "AlmaLinux", "cloudlinux": "CloudLinux", "linuxmint": "Mint",
	"pop": "Pop", "sles": "SUSE", "opensuse-leap": "SUSE", "opensuse-tumbleweed": "SUSE", "alinux": "Alinux",
}

// families maps an ID or ID_LIKE to Salt's os_family.
var families = map[string]string{
	"debian": "Debian", "ubuntu": "Debian", "rhel": "RedHat", "fedora": "RedHat", "centos": "RedHat",
	"suse": "Suse", "opensuse": "Suse", "sles": "Suse", "arch": "Arch", "gentoo": "Gentoo",
}

// debianArchitectures maps the kernel's name for a processor to dpkg's.
var debianArchitectures = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "armv6l": "armhf", "armv7l": "armhf", "i686": "i386", "ppc64le": "ppc64el",
}

func (m machine) addDistribution(grains *value.Dict, cpuarch string) {
	release := settings(cmp.Or(m.read("etc/os-release"), m.read("usr/lib/os-release")), "=")
	fullName := cmp.Or(release["NAME"], "Linux")
	name := cmp.Or(osNames[release["ID"]], strings.TrimSuffix(strings.TrimSuffix(fullName, " GNU/Linux"), " Linux"))
	family := name
	for _, id := range strings.Fields(release["ID"] + " " + release["ID_LIKE"]) {
		if known, ok := families[id]; ok {
			family = known
			break
		}
	}
	version, osarch := release["VERSION_ID"], cpuarch
	switch family {
	case "Debian":
		osarch = cmp.Or(debianArchitectures[cpuarch], cpuarch)
	case "RedHat":
		// CentOS has its minor version only here.
		if found := regexp.MustCompile(`release (\d[\d.]*)`).FindStringSubmatch(m.read("etc/redhat-release")); found != nil && name == "CentOS" {
			version = found[1]
		}
	}
	_, inBrackets, _ := strings.Cut(release["VERSION"], "(")
	codename := cmp.Or(release["VERSION_CODENAME"], strings.TrimSuffix(inBrackets, ")"), release["PRETTY_NAME"])
	lsb := settings(m.read("etc/lsb-release"), "=")
	distributor := cmp.Or(lsb["DISTRIB_ID"], fullName)
	if fullName == "openSUSE Leap" {
		fullName = "Leap"
	}
	grains.Update(value.NewDict(
		"os", name, "os_family", family, "osfullname", fullName, "oscodename", codename, "osarch", osarch, "cpuarch", cpuarch,
		"lsb_distrib_id", distributor,
		"lsb_distrib_release", cmp.Or(lsb["DISTRIB_RELEASE"], version),
		"lsb_distrib_codename", cmp.Or(lsb["DISTRIB_CODENAME"], codename),
	))
	addRelease(grains, name, fullName, version)
}

func addRelease(grains *value.Dict, name, fullName, version string) {
	var parts []value.Value
	for part := range strings.SplitSeq(version, ".") {
		if number, err := strconv.Atoi(part); err == nil {
			parts = append(parts, number)
		} else {
			parts = append(parts, part)
		}
	}
	grains.Set("osrelease", version)
	grains.Set("osrelease_info", value.NewList(parts...))
	if major, ok := parts[0].(int); ok {
		grains.Set("osmajorrelease", major)
	}
	if slices.Contains([]string{"Debian", "Raspbian"}, name) {
		fullName = name
	}
	if !slices.Contains([]string{"Ubuntu", "Pop"}, name) {
		version = value.Str(parts[0])
	}
	grains.Set("osfinger", fullName+"-"+version)
}
