package pkg

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

const aptLists = "/var/lib/apt/lists"

// aptEnv keeps apt from asking questions, translating the messages that we read, or restarting services on its own.
var aptEnv = []string{
	"DEBIAN_FRONTEND=noninteractive", "APT_LISTCHANGES_FRONTEND=none", "APT_LISTBUGS_FRONTEND=none", "UCF_FORCE_CONFFOLD=1",
	"NEEDRESTART_SUSPEND=1", "LC_ALL=", "LC_MESSAGES=C", "LANGUAGE=C",
}

// apt is the provider for Debian and its relatives.
type apt struct {
	readOnly bool   // even a query would otherwise rewrite apt's cache and a log
	listsDir string // if set, it takes the place of the node's lists
}

func (a apt) query(ctx context.Context, view host.View, program string, args ...string) (string, error) {
	argv := []string{program, "-o", "APT::Cmd::Pattern-Only=true"}
	if a.readOnly {
		argv = append(argv, "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=", "-o", "Dir::Log::Planner=")
	}
	if a.listsDir != "" {
		argv = append(argv, "-o", "Dir::State::Lists="+a.listsDir)
	}
	result, err := view.Query(ctx, process.Command{Argv: append(argv, args...), Env: aptEnv})
	if err != nil {
		return "", err
	}
	if err := outputError(program, result); err != nil {
		return "", err
	}
	return result.Whole(program)
}

func (a apt) offers(ctx context.Context, view host.View, names []string, f fetching) (map[string]offer, error) {
	args := []string{"policy"}
	if f.FromRepo != "" {
		args = append(args, "-o", "APT::Default-Release="+f.FromRepo)
	}
	text, err := a.query(ctx, view, "apt-cache", slices.Concat(args, []string{"--"}, names)...)
	return parsePolicy(text), err
}

var policyVersion = regexp.MustCompile(`^ (?:\*\*\*|   ) (\S+) -?\d+`)

func parsePolicy(text string) map[string]offer {
	offers := map[string]offer{}
	name := ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\n")
		current := offers[name]
		if candidate, ok := strings.CutPrefix(line, "  Candidate: "); ok && candidate != "(none)" {
			current.candidate = candidate
		} else if found := policyVersion.FindStringSubmatch(line); found != nil {
			current.versions = append(current.versions, found[1])
		} else if !strings.HasPrefix(line, " ") {
			name, current = strings.TrimSuffix(line, ":"), offer{}
		}
		offers[name] = current
	}
	return offers
}

var simulatedStep = regexp.MustCompile(`(?m)^(?:Inst (\S+) (?:\[\S+\] )?\((\S+)|(?:Remv|Purg) (\S+))`)

func (a apt) simulate(ctx context.Context, view host.View, t transaction) (map[string]string, error) {
	text, err := a.query(ctx, view, "apt-get", append([]string{"--simulate"}, aptArguments(t, nil)...)...)
	versions := map[string]string{}
	for _, step := range simulatedStep.FindAllStringSubmatch(text, -1) {
		versions[step[1]+step[3]] = step[2]
	}
	return versions, err
}

// lists dates a refresh by the folder that it downloads to: the lists themselves carry the server's dates.
func (apt) lists(view host.View) (lists, error) {
	var l lists
	indexes, err := view.ReadDir(aptLists)
	if err != nil && !host.IsMissing(err) {
		return l, err
	}
	if slices.ContainsFunc(indexes, func(name string) bool { return strings.Contains(name, "_Packages") }) {
		downloads, _ := view.Stat(aptLists + "/partial") // without it, the lists count as missing
		l.refreshed = downloads.Modified
	}
	l.configured = slices.MaxFunc([]time.Time{lastChange(view, "/etc/apt/sources.list"), lastChange(view, "/etc/apt/sources.list.d")}, time.Time.Compare)
	return l, nil
}
