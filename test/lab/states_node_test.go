//go:build lab

package lab_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/lab"
)

// subject is a node with kminion, to which a test applies one SLS file at a time.
type subject struct {
	*lab.Node
	warning string // in the one warning that a run must have; without it, there must be none
}

// helpers begins every script. unit NAME LINE... writes a service, without telling systemd.
const helpers = `
unit() { printf '%s\n' '[Service]' "${@:2}" >"/etc/systemd/system/$1.service"; }
daemon() { unit "$1" 'ExecStart=sleep infinity' "${@:2}" '[Install]' 'WantedBy=multi-user.target'; }
show() { systemctl show "$1" -P "$2"; }
version() { dpkg-query -W -f '${db:Status-Abbrev}${Version}' "$1" 2>/dev/null || echo none; }
install() { apt-get -qq update; apt-get -qq -y install "$@"; }
`

const applyCommand = `kminion apply main --states /root/states -o json`

func bootSubject(t *testing.T) subject {
	l := lab.New(t)
	s := subject{Node: l.Boot(t, "states")}
	s.Install(t, l.Build(t, "kminion"))
	s.Install(t, "testdata/publish.sh")
	// The bus daemon is masked to show that root does not need it.
	s.sh(t, `mv /usr/local/bin/publish{.sh,}; publish seed 1
		echo 'deb [trusted=yes] file:/opt/repo ./' >/etc/apt/sources.list.d/own.list
		systemctl mask --now dbus.socket dbus.service`)
	return s
}

func (s subject) sh(t *testing.T, script string) string {
	t.Helper()
	return s.Run(t, helpers+script)
}

func (s subject) prints(t *testing.T, script, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(s.sh(t, script)), " "); got != want {
		t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

func (s subject) write(t *testing.T, sls string) {
	t.Helper()
	s.WriteFile(t, "/root/states/main.sls", sls+"\n", 0o600)
}

// outcome is a node's result.
type outcome report.Node

func (o outcome) statuses() string {
	var lines []string
	for _, state := range o.States {
		lines = append(lines, string(state.Status))
	}
	return strings.Join(lines, " ")
}

func (o outcome) String() string {
	text := fmt.Sprintln(o.Errors, o.Warnings)
	for _, state := range o.States {
		text += fmt.Sprintf("%s %s: %s %v\n", state.Status, state.ID, state.Comment, state.Changes)
	}
	return text
}

func (o outcome) says(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.String(), text) {
			t.Errorf("want %q in\n%s", text, o)
		}
	}
}

func (s subject) run(t *testing.T, flags, want string) outcome {
	t.Helper()
	text, failure := s.Try(applyCommand + " " + flags)
	var job struct{ Nodes map[string]outcome }
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		t.Fatalf("%v\n%v", err, failure)
	}
	result := job.Nodes[s.Name]
	warnsRightly := len(result.Warnings) == 0
	if s.warning != "" {
		warnsRightly = len(result.Warnings) == 1 && strings.Contains(fmt.Sprint(result.Warnings), s.warning)
	}
	if got := result.statuses(); got != want || !warnsRightly || (failure != nil) != strings.Contains(want, "failed") {
		t.Fatalf("kminion apply %s: got %q, want %q (%v)\n%s", flags, got, want, failure != nil, result)
	}
	return result
}

// apply expects the states to end with the given statuses, in order.
func (s subject) apply(t *testing.T, want string) outcome {
	t.Helper()
	return s.run(t, "", want)
}

// dryRun is apply for a dry run, which must leave the node's files, services and parameters as they are.
func (s subject) dryRun(t *testing.T, want string) outcome {
	t.Helper()
	const snapshot = `find /etc /home /opt /srv/data /usr/local /run/systemd/system /var/{cache,lib,log}/{apt,dpkg} -printf '%p %m %U %G %T@\n' 2>/dev/null || true
		find /run/systemd/units -name 'invocation:t-*' -printf '%p %l\n'
		grep -r . /proc/sys/net/ipv4/{ip,tcp}_* 2>/dev/null || true`
	before := strings.Split(s.sh(t, snapshot), "\n")
	result := s.run(t, "--dry-run", want)
	if after := strings.Split(s.sh(t, snapshot), "\n"); !slices.Equal(before, after) {
		t.Errorf("the dry run changed the node: %q", slices.DeleteFunc(after, func(line string) bool { return slices.Contains(before, line) }))
	}
	return result
}

func allOK(statuses string) string {
	return strings.TrimSpace(strings.Repeat("ok ", len(strings.Fields(statuses))))
}
