package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/process"
)

const (
	dnfRepos        = "/etc/yum.repos.d"
	defaultPriority = 99
)

var (
	dnfEnv     = []string{"LC_ALL=C.UTF-8", "LANGUAGE=C"}
	errNoHolds = errors.New("holds are not supported with dnf; pin a version, or run dnf versionlock from cmd.run")

	dnfLocked = regexp.MustCompile(`(?m)^.*already locked by \d+`)
	// A heading of the transaction's table, or a row, which wraps after a long name.
	dnfTable    = regexp.MustCompile(`(?m)^(\w[\w /]*):$|^ (\S+)\s+(\w+)\s+(\S+-\S+)\s+\S+\s+\d`)
	dnfPriority = regexp.MustCompile(`(?m)^\[(.+)\]|^priority\s*=\s*(\d+)`)
	foreignArch = regexp.MustCompile(`\.(i[3-6]86|x86_64|aarch64|armv7hl|ppc64le|s390x)$`)
)

// dnf is the provider for Red Hat's family.
type dnf struct {
	readOnly bool // a query would otherwise fetch lists that have expired
}

func (d dnf) command(fromRepo string, args ...string) process.Command {
	argv := []string{"dnf", "--setopt=exit_on_lock=True"}
	if d.readOnly {
		argv = append(argv, "--cacheonly")
	}
	if fromRepo != "" {
		argv = append(argv, "--disablerepo=*", "--enablerepo="+fromRepo)
	}
	return process.Command{Argv: append(argv, args...), Env: dnfEnv}
}

// ask leaves it to dnf to wait for a lock.
func (d dnf) ask(ctx context.Context, view host.View, fromRepo string, args ...string) (process.Result, error) {
	return view.Query(ctx, d.command(fromRepo, append([]string{"--setopt=exit_on_lock=False"}, args...)...))
}

// repoquery returns the name, version and repository of each package that the arguments select.
func (d dnf) repoquery(ctx context.Context, view host.View, fromRepo string, args ...string) (rows [][]string, err error) {
	query := []string{"--quiet", "repoquery", "--queryformat", `%{name}.%{arch} %{epoch}:%{version}-%{release} %{repoid}\n`}
	result, err := d.ask(ctx, view, fromRepo, append(query, args...)...)
	if err != nil {
		return nil, err
	}
	text, err := result.Whole("dnf")
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 3 {
			rows = append(rows, fields)
		}
	}
	return rows, err
}

// offers prefers, as dnf does, the newest version in the repositories of the best priority.
func (d dnf) offers(ctx context.Context, view host.View, names []string, fromRepo string) (map[string]offer, error) {
	inv, err := currentInventory(ctx, view, DNF)
	if err != nil {
		return nil, err
	}
	rows, err := d.repoquery(ctx, view, fromRepo, names...)
	if err != nil {
		return nil, err
	}
	priorities := repoPriorities(view)
	slices.SortStableFunc(rows, func(a, b []string) int {
		return cmp.Or(cmp.Compare(cmp.Or(priorities[a[2]], defaultPriority), cmp.Or(priorities[b[2]], defaultPriority)), d.compare(b[1], a[1]))
	})
	offers := map[string]offer{}
	for _, row := range rows {
		name, version := inv.key(row[0]), rpmVersion(row[1])
		offers[name] = offer{cmp.Or(offers[name].candidate, version), append(offers[name].versions, version)}
	}
	for _, name := range names {
		if _, found := offers[name]; found {
			continue
		}
		if providers, err := d.repoquery(ctx, view, fromRepo, "--whatprovides", name); err != nil {
			return nil, err
		} else if len(providers) > 0 {
			offers[name] = offer{}
		}
	}
	return offers, nil
}

func repoPriorities(view host.View) map[string]int {
	priorities := map[string]int{}
	names, _ := view.ReadDir(dnfRepos) // dnf itself has reported what cannot be read
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return path.Ext(name) != ".repo" }) {
		text, _ := view.ReadFile(path.Join(dnfRepos, name))
		repo := ""
		for _, found := range dnfPriority.FindAllStringSubmatch(text, -1) {
			if repo = cmp.Or(found[1], repo); found[2] != "" {
				priorities[repo], _ = strconv.Atoi(found[2])
			}
		}
	}
	return priorities
}

func (d dnf) simulate(ctx context.Context, view host.View, t transaction) (map[string]string, error) {
	result, err := d.ask(ctx, view, t.FromRepo, append([]string{"--assumeno"}, dnfArguments("install", t, nil)...)...)
	if err == nil && !strings.Contains(result.Stdout+result.Stderr, "Operation aborted") {
		err = result.Err("dnf")
	}
	return parseDNFTable(result.Stdout), err
}

func parseDNFTable(text string) map[string]string {
	versions, heading := map[string]string{}, ""
	for _, found := range dnfTable.FindAllStringSubmatch(text, -1) {
		switch name := found[2] + "." + found[3]; {
		case found[1] != "":
			heading = found[1]
		case strings.HasPrefix(heading, "Removing"):
			versions[name] += "" // an old kernel goes while a new one comes
		case heading != "" && !strings.HasPrefix(heading, "Skipping"):
			versions[name] = rpmVersion(found[4])
		}
	}
	return versions
}

// dnfArguments returns what follows dnf. files has the path of each target that is a file.
func dnfArguments(verb string, t transaction, files map[string]string) []string {
	if len(t.remove) > 0 {
		return append([]string{"remove"}, t.remove...)
	}
	args := []string{verb}
	if t.SkipVerify {
		args = append(args, "--nogpgcheck")
	}
	if t.Recommends != nil {
		args = append(args, fmt.Sprint("--setopt=install_weak_deps=", *t.Recommends))
	}
	for _, goal := range t.install {
		arch := foreignArch.FindString(goal.name)
		args = append(args, cmp.Or(files[goal.name], strings.TrimSuffix(strings.TrimSuffix(goal.name, arch)+"-"+goal.version, "-")+arch))
	}
	return args
}

func (d dnf) run(ctx context.Context, s *session, fromRepo string, args ...string) error {
	result, err := s.run(ctx, d.command(fromRepo, append([]string{"--assumeyes"}, args...)...), func(result process.Result) string {
		return dnfLocked.FindString(result.Stderr)
	})
	if err != nil {
		return err
	}
	return outputError("dnf", result)
}

func (d dnf) refresh(ctx context.Context, s *session) error {
	return d.run(ctx, s, "", "--quiet", "--refresh", "makecache")
}

func (d dnf) apply(ctx context.Context, s *session, t transaction) error {
	if len(t.hold)+len(t.unhold) > 0 {
		return errNoHolds
	}
	folder := filepath.Join(s.dataDir, "packages")
	defer os.RemoveAll(folder)
	files, err := saveFiles(folder, ".rpm", t.install)
	if err == nil {
		err = d.run(ctx, s, t.FromRepo, dnfArguments("install", t, files)...)
	}
	if err == nil && t.Reinstall {
		err = d.run(ctx, s, t.FromRepo, dnfArguments("reinstall", t, files)...)
	}
	return err
}

// lists dates a refresh by the indexes, which dnf touches even if they have not changed.
func (dnf) lists(view host.View) (lists, error) {
	var l lists
	for _, cache := range []string{"/var/cache/dnf", "/var/cache/libdnf5"} {
		repos, _ := view.ReadDir(cache) // without it, the lists count as missing
		for _, repo := range repos {
			if when := lastChange(view, path.Join(cache, repo, "repodata")); when.After(l.refreshed) {
				l.refreshed = when
			}
		}
	}
	l.configured = lastChange(view, dnfRepos)
	return l, nil
}
