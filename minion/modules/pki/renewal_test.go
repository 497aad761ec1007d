package pki_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
	"kmaster/test/statetest"
)

const served = `
cert: {pki.certificate: [name: $DIR/web.crt, key: $DIR/web.key, policy: web]}
copy: {file.managed: [name: $DIR/copy.crt, source: $DIR/web.crt]}
conf: {file.managed: [name: $DIR/conf, contents: good]}
always: {cmd.run: [name: 'true']}
web: {cmd.wait: [name: test ! -e $DIR/broken, watch: [cert, conf]]}
tell: {cmd.run: [name: 'true', onchanges: [web]]}
db: {cmd.wait: [name: test ! -e $DIR/broken, watch: [conf]]}
late: {cmd.wait: [name: 'true', listen: [cert]]}
web-up: {check.command: [name: test ! -e $DIR/down, timeout: 0.1, require: [web]]}
db-up: {check.command: [name: 'true', require: [db]]}
late-up: {check.command: [name: 'true', require: [late]]}
all-up: {check.command: [name: 'true']}
`

// serving returns a converged node, and a function that runs a renewal on it.
func serving(t *testing.T) (*master, *statetest.Node, func(want ...string)) {
	m, node := newMaster(t), statetest.New(t, served)
	node.Job.Authority = m
	node.Apply()
	return m, node, func(want ...string) {
		t.Helper()
		job := node.Job
		defer func() { node.Job = job }()
		node.Job.WholeTop, node.Job.Mode = false, engine.RenewCertificates
		outcome := node.Outcome(t.Context(), false)
		if got := statetest.Statuses(outcome.Node); !slices.Equal(got, want) || len(outcome.Errors) > 0 {
			t.Fatalf("got %q, want %q\n%s", got, want, statetest.Describe(outcome.Node))
		}
		m.due = outcome.Renewal
	}
}

var renewed = []string{"changed cert", "changed copy", "changed web", "changed tell", "changed listener_late", "ok web-up", "ok late-up", "ok all-up"}

func TestARenewalRunsOnlyWhatFollowsFromACertificate(t *testing.T) {
	m, node, renew := serving(t)
	node.Seed(map[string]string{"conf": "0644 by hand"})
	renew("ok cert")
	m.now = m.now.Add(61 * day)
	renew(renewed...)
	if files := node.Files(); files["conf"] != "0644 by hand" || files["copy.crt"] != files["web.crt"] || !m.due.Equal(m.now.Add(60*day)) {
		t.Errorf("it falls due at %s, with %q", m.due, files)
	}
	node.Seed(map[string]string{"conf": "0644 good\n"})
	if said := statetest.Describe(node.DryRun()); strings.Contains(said, "in an earlier run") {
		t.Errorf("a reaction is still pending:\n%s", said)
	}

	m.now = m.now.Add(61 * day)
	node.Seed(map[string]string{"down": "0644 "})
	renew("changed cert", "changed copy", "changed web", "changed tell", "changed listener_late", "failed web-up", "ok late-up", "ok all-up")
}

func TestARenewalRetriesItsOwnReactionsAndKeepsTheOthersPending(t *testing.T) {
	m, node, renew := serving(t)
	node.Seed(map[string]string{"conf": "0644 by hand", "broken": "0644 "})
	node.Apply()
	renew("ok cert")
	m.now = m.now.Add(61 * day)
	renew("changed cert", "changed copy", "failed web", "changed listener_late", "ok late-up", "ok all-up")
	if err := os.Remove(filepath.Join(node.Dir, "broken")); err != nil {
		t.Fatal(err)
	}
	renew("ok cert", "changed web", "changed tell", "ok web-up", "ok all-up")
	if said := statetest.Describe(node.DryRun()); !strings.Contains(said, "changed db ") || strings.Contains(said, "changed web ") {
		t.Errorf("db alone should be pending:\n%s", said)
	}
}

func TestAHotfixStopsOnlyTheRenewalOfACertificateThatItHasChanged(t *testing.T) {
	for mode, want := range map[string][]string{"": renewed[:4], ", makedirs: true": {"skipped cert"}} {
		m, node, renew := serving(t)
		node.Put("fix.sls", "cert: {pki.certificate: [name: $DIR/web.crt, key: $DIR/web.key, policy: web"+mode+"]}")
		node.Job.SLS, node.Job.WholeTop, node.Job.Origin = []string{"fix"}, false, hotfix.Origin{Job: "fix", Sequence: 2}
		node.Apply("ok cert")
		withoutDB, _, _ := strings.Cut(served, "db:")
		node.Put("main.sls", withoutDB)
		node.Job.SLS, node.Job.Origin = []string{"main"}, hotfix.Origin{Job: "renewal", Sequence: 1, Automatic: true}
		m.now = m.now.Add(61 * day)
		renew(want...)
	}
}
