package pkg

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/minion/host"
)

// The folders in which the administrator defines repositories, and in which dnf5 finds settings that outrank those.
const (
	DNFRepos     = "/etc/yum.repos.d"
	DNFOverrides = "/etc/dnf/repos.override.d"
)

const (
	vendorOverrides = "/usr/share/dnf5/repos.override.d"
	dnf4Locks       = "/etc/dnf/plugins/versionlock.list"
	dnf5Locks       = "/etc/dnf/versionlock.toml"
	defaultPriority = 99
)

// DNFFolders lists the folders that define repositories.
func DNFFolders() []string {
	return []string{DNFRepos, "/etc/distro.repos.d", "/usr/share/dnf5/repos.d"}
}

func repoFiles(view host.View, dir string) (paths []string) {
	names, _ := view.ReadDir(dir) // dnf itself reports what cannot be read
	for _, name := range names {
		if path.Ext(name) == ".repo" {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return paths
}

// OverrideFiles lists dnf5's overrides in the order of their names, in which it applies them.
// A file in /etc hides the vendor's of the same name.
func OverrideFiles(view host.View) (paths []string) {
	byName := map[string]string{}
	for _, file := range slices.Concat(repoFiles(view, vendorOverrides), repoFiles(view, DNFOverrides)) {
		byName[path.Base(file)] = file
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		paths = append(paths, byName[name])
	}
	return paths
}

var dnfPriority = regexp.MustCompile(`(?m)^\[(.+)\]|^priority\s*=\s*(\d+)`)

func repoPriorities(view host.View) map[string]int {
	priorities := map[string]int{}
	scan := func(files []string, defines bool) {
		for _, file := range files {
			text, _ := view.ReadFile(file)
			heading := ""
			for _, found := range dnfPriority.FindAllStringSubmatch(text, -1) {
				heading = cmp.Or(found[1], heading)
				if found[1] != "" {
					if defines {
						priorities[heading] = defaultPriority
					}
					continue
				}
				for repo := range priorities {
					if fnmatch.Match(heading, repo) {
						priorities[repo], _ = strconv.Atoi(found[2])
					}
				}
			}
		}
	}
	for _, dir := range DNFFolders() {
		scan(repoFiles(view, dir), true)
	}
	scan(OverrideFiles(view), false)
	return priorities
}

// versionLock is an entry of dnf5's versionlock.toml. Its name is a pattern.
type versionLock struct {
	Name       string
	Conditions []lockCondition
}

type lockCondition struct{ Key, Comparator, Value string }

// versionLocks is the locks of both generations of dnf.
type versionLocks struct {
	Packages []versionLock
	list     string // dnf4's
}

func readLocks(view host.View) (locks versionLocks, err error) {
	locks.list, err = view.ReadFile(dnf4Locks)
	if err != nil && !host.IsMissing(err) {
		return locks, err
	}
	text, err := view.ReadFile(dnf5Locks)
	if err != nil && !host.IsMissing(err) {
		return locks, err
	}
	if err := toml.Unmarshal([]byte(text), &locks); err != nil {
		return locks, fmt.Errorf("%s: %w", dnf5Locks, err)
	}
	return locks, nil
}

// holds reports whether a package, given as NAME.ARCH and EPOCH:VERSION-RELEASE, is locked to just that version.
func (v versionLocks) holds(nameArch, version string) bool {
	name, arch := cutArch(nameArch)
	return strings.Contains("\n"+v.list, "\n"+name+"-"+version+".") || slices.ContainsFunc(v.Packages, func(lock versionLock) bool {
		exact := slices.ContainsFunc(lock.Conditions, func(c lockCondition) bool { return c.Key == "evr" && c.Comparator == "=" })
		return exact && fnmatch.Match(lock.Name, name) && lock.accepts(arch, version)
	})
}

// allow reports whether dnf5 would install a version, which its repoquery does not consider.
// One entry that accepts it is enough, unless another only excludes it.
func (v versionLocks) allow(nameArch, version string) bool {
	name, arch := cutArch(nameArch)
	limited, accepted := false, false
	for _, lock := range v.Packages {
		switch {
		case !fnmatch.Match(lock.Name, name):
		case len(lock.Conditions) != 1 || lock.Conditions[0].Comparator != "!=":
			limited, accepted = true, accepted || lock.accepts(arch, version)
		case !lock.accepts(arch, version):
			return false
		}
	}
	return accepted || !limited
}

func (l versionLock) accepts(arch, version string) bool {
	epoch, _, _ := strings.Cut(version, ":")
	return !slices.ContainsFunc(l.Conditions, func(c lockCondition) bool {
		order := dnf{}.compare(version, c.Value)
		switch c.Key {
		case "arch":
			order = strings.Compare(arch, c.Value)
		case "epoch":
			order = dnf{}.compare(epoch, c.Value)
		}
		return !map[string]bool{"=": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[c.Comparator]
	})
}

func cutArch(nameArch string) (name, arch string) {
	extension := path.Ext(nameArch)
	return strings.TrimSuffix(nameArch, extension), strings.TrimPrefix(extension, ".")
}
