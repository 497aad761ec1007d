package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/store"
	"kmaster/minion/system/process"
)

var (
	dnfEnv     = []string{"LC_ALL=C.UTF-8", "LANGUAGE=C"}
	errNoHolds = errors.New("holds are not supported with dnf; pin a version, or run dnf versionlock from cmd.run")

	dnfLocked = regexp.MustCompile(`(?m)^.*(already locked by \d+|Failed to obtain rpm transaction lock).*`)
	// A heading of the transaction's table, or a row, which wraps after a long name.
	dnfTable    = regexp.MustCompile(`(?m)^(\w[\w /]*):$|^ (\S+)\s+(\w+)\s+(\S+-\S+)\s+\S+\s+\d`)
	foreignArch = regexp.MustCompile(`\.(i[3-6]86|x86_64|aarch64|armv7hl|ppc64le|s390x)$`)
)

// dnf is the provider for Red Hat's family.
type dnf struct {
	readOnly bool   // a query would otherwise fetch lists that have expired
	cacheDir string // if set, it takes the place of the node's cache and of its folder of logs
}

func (d dnf) command(f fetching, args ...string) process.Command {
	argv := []string{"dnf", "--setopt=exit_on_lock=True"}
	if d.readOnly {
		argv = append(argv, "--cacheonly")
	}
	if d.cacheDir != "" {
		argv = append(argv, "--setopt=cachedir="+d.cacheDir, "--setopt=system_cachedir="+d.cacheDir, "--setopt=logdir="+d.cacheDir)
	}
	return process.Command{Argv: slices.Concat(argv, f.dnfOptions(), args), Env: dnfEnv}
}

// dnfOptions returns the options that choose repositories and settings.
func (f fetching) dnfOptions() (options []string) {
	add := func(option string, values ...string) {
		for _, text := range values {
			if text != "" {
				options = append(options, option+text)
			}
		}
	}
	if f.FromRepo != "" {
		f.DisableRepo, f.EnableRepo = []string{"*"}, []string{f.FromRepo}
	}
	add("--disablerepo=", f.DisableRepo...)
	add("--enablerepo=", f.EnableRepo...)
	add("--setopt=disable_excludes=", f.DisableExcludes)
	settings := f.SetOpt
	if len(settings) == 1 && !slices.ContainsFunc(strings.Split(settings[0], ","), func(part string) bool { return !strings.Contains(part, "=") }) {
		settings = strings.Split(settings[0], ",")
	}
	for _, setting := range settings {
		add("--setopt=", strings.TrimSpace(setting))
	}
	return options
}

// ask leaves it to dnf to wait for a lock.
func (d dnf) ask(ctx context.Context, view host.View, f fetching, args ...string) (process.Result, error) {
	return view.Query(ctx, d.command(f, append([]string{"--setopt=exit_on_lock=False"}, args...)...))
}

// repoquery returns the name, version and repository of each package that the arguments select.
func (d dnf) repoquery(ctx context.Context, view host.View, f fetching, args ...string) (rows [][]string, err error) {
	query := []string{"--quiet", "repoquery", "--queryformat", `%{name}.%{arch} %{epoch}:%{version}-%{release} %{repoid}\n`}
	result, err := d.ask(ctx, view, f, append(query, args...)...)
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
func (d dnf) offers(ctx context.Context, view host.View, names []string, f fetching) (map[string]offer, error) {
	inv, err := currentInventory(ctx, view, DNF)
	if err != nil {
		return nil, err
	}
	rows, err := d.repoquery(ctx, view, f, names...)
	if err != nil {
		return nil, err
	}
	locks, err := readLocks(view)
	if err != nil {
		return nil, err
	}
	// A held package keeps its other versions, so that a state that wants one can say what is in the way.
	rows = slices.DeleteFunc(rows, func(row []string) bool { return !inv.packages[inv.key(row[0])].held && !locks.allow(row[0], row[1]) })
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
		if providers, err := d.repoquery(ctx, view, f, "--whatprovides", name); err != nil {
			return nil, err
		} else if len(providers) > 0 {
			offers[name] = offer{}
		}
	}
	return offers, nil
}

// current has nothing to say: dnf cannot ask a repository for less than all of its lists.
func (dnf) current(context.Context, host.View) error { return nil }

func (d dnf) simulate(ctx context.Context, view host.View, t transaction) (map[string]string, error) {
	result, err := d.ask(ctx, view, t.fetching, append([]string{"--assumeno"}, dnfArguments("install", t, nil)...)...)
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
	if t.upgrade != "" {
		verb = "upgrade"
	}
	args := []string{verb}
	if verb == "install" {
		args = append(args, "--best", "--allowerasing") // as in Salt, so that curl can replace curl-minimal
	}
	for _, id := range t.advisories {
		args = append(args, "--advisory="+id)
	}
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

func (d dnf) run(ctx context.Context, s *session, f fetching, args ...string) error {
	result, err := s.run(ctx, d.command(f, append([]string{"--assumeyes"}, args...)...), func(result process.Result) string {
		return dnfLocked.FindString(result.Stderr)
	})
	if err != nil {
		return err
	}
	return outputError("dnf", result)
}

// refresh is strict first, since dnf passes over a repository with skip_if_unavailable and reports success.
func (d dnf) refresh(ctx context.Context, s *session, f fetching) (unreached, error) {
	missed := d.run(ctx, s, f, "--setopt=*.skip_if_unavailable=False", "--quiet", "--refresh", "makecache")
	if missed == nil {
		return nil, nil
	}
	return unreached{missed.Error()}, d.run(ctx, s, f, "--quiet", "--refresh", "makecache")
}

func (d dnf) apply(ctx context.Context, s *session, t transaction) error {
	if len(t.hold)+len(t.unhold) > 0 {
		return errNoHolds
	}
	folder := s.dataDir.Path(store.Packages)
	defer os.RemoveAll(folder)
	files, err := saveFiles(folder, ".rpm", t.install)
	if err == nil {
		err = d.run(ctx, s, t.fetching, dnfArguments("install", t, files)...)
	}
	if err == nil && t.Reinstall {
		err = d.run(ctx, s, t.fetching, dnfArguments("reinstall", t, files)...)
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
	for _, dir := range append(DNFFolders(), DNFOverrides, vendorOverrides) {
		if when := lastChange(view, dir); when.After(l.configured) {
			l.configured = when
		}
	}
	return l, nil
}
