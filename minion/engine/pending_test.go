package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestAFailedReactionIsPendingUntilItSucceeds(t *testing.T) {
	for _, c := range []struct{ function, requisite, reactor string }{
		{"wait", "watch", "reload"}, {"wait", "watch_any", "reload"},
		{"run", "onchanges", "reload"}, {"wait", "listen", "listener_reload"},
	} {
		t.Run(c.requisite, func(t *testing.T) {
			node := statetest.New(t, statetest.ReloadingBy(c.function, c.requisite))
			statuses := func(conf, reaction string) []string {
				if c.requisite == "listen" {
					return []string{conf + " conf", "ok reload", reaction + " " + c.reactor}
				}
				return []string{conf + " conf", reaction + " " + c.reactor}
			}
			node.Seed(map[string]string{"broken": "0644 "})
			node.Apply(statuses("changed", "failed")...)
			node.Apply(statuses("ok", "failed")...)
			must.Succeed(t, os.Remove(filepath.Join(node.Dir, "broken")))
			if said := statetest.Describe(node.DryRun(statuses("ok", "changed")...)); !strings.Contains(said, "conf in an earlier run") {
				t.Errorf("the plan does not give the cause:\n%s", said)
			}
			node.Apply(statuses("ok", "changed")...)
			node.Apply("ok conf", "ok reload")
			node.ExpectFiles(map[string]string{"conf": "0644 one\n", "log": "0644 reloaded\n"})
		})
	}
}

func TestAPendingReactionSurvivesEditsOfTheTree(t *testing.T) {
	broken := func() *statetest.Node {
		node := statetest.New(t, statetest.ReloadingBy("wait", "watch"))
		node.Seed(map[string]string{"broken": "0644 "})
		node.Apply("changed conf", "failed reload")
		return node
	}
	mended := broken()
	mended.Put("main.sls", strings.Replace(statetest.ReloadingBy("wait", "watch"), "test ! -e $DIR/broken && ", "", 1))
	mended.Apply("ok conf", "changed reload")
	mended.Apply("ok conf", "ok reload")

	renamed := broken()
	must.Succeed(t, os.Remove(filepath.Join(renamed.Dir, "broken")))
	renamed.Put("other.sls", "x:\n  test.nop: []")
	renamed.Job.SLS, renamed.Job.WholeTop = []string{"other"}, false
	renamed.Apply("ok x")
	renamed.Job.SLS, renamed.Job.WholeTop = []string{"main"}, true
	renamed.Put("main.sls", strings.Replace(statetest.ReloadingBy("wait", "listen"), "reload:", "again:", 1))
	renamed.Apply("ok conf", "ok again", "changed listener_again")

	dropped := broken()
	dropped.Put("main.sls", "x:\n  test.nop: []")
	if warnings := dropped.Apply("ok x").Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Message, "reload") {
		t.Errorf("warnings: %v", warnings)
	}
	if warnings := dropped.Apply("ok x").Warnings; len(warnings) != 0 {
		t.Errorf("warned twice: %v", warnings)
	}
}

func TestABlockedReactionIsStillPending(t *testing.T) {
	node := statetest.New(t, statetest.ReloadingBy("wait", "watch")+"    - require: [gate]\ngate:\n  cmd.run: [name: test -e $DIR/open]\n")
	node.Apply("changed conf", "failed gate", "blocked reload")
	node.Seed(map[string]string{"open": "0644 "})
	node.Apply("ok conf", "changed gate", "changed reload")
}

func TestAChangeThatDidNotHappenLeavesNoPendingReaction(t *testing.T) {
	refusing := strings.Replace(statetest.ReloadingBy("wait", "watch"), "contents: one", "contents: two, check_cmd: 'false'", 1)
	node := statetest.New(t, refusing)
	node.Seed(map[string]string{"conf": "0644 one\n"})
	node.Apply("failed conf", "blocked reload")
	node.Put("main.sls", statetest.ReloadingBy("wait", "watch"))
	node.Apply("ok conf", "ok reload")
}

func TestANewerJournalIsRefusedUntouched(t *testing.T) {
	node := statetest.New(t, statetest.ReloadingBy("wait", "watch"))
	must.Succeed(t, os.MkdirAll(node.Job.DataDir, 0o700))
	journal, newer := filepath.Join(node.Job.DataDir, "journal"), "{\"version\":99}\n"
	must.Succeed(t, os.WriteFile(journal, []byte(newer), 0o600))
	node.Refuses("has version 99")
	if text, err := os.ReadFile(journal); err != nil || string(text) != newer {
		t.Errorf("the journal is now %q, %v", text, err)
	}
}
