package hotfix_test

import (
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/hotfix"
	"kmaster/test/statetest"
)

const openRules = `
rules: {file.managed: [name: $DIR/etc/rules, contents: open, makedirs: true]}
peers: {file.managed: [name: $DIR/peers, contents: '{{ pillar.peers }}', require: [rules]]}
load: {cmd.wait: [name: cat $DIR/etc/rules >$DIR/loaded, watch: [rules, peers]]}
`

func byUser(node *statetest.Node, job string, sequence uint64, names ...string) *statetest.Node {
	node.Job.Origin = hotfix.Origin{Job: job, Sequence: sequence, Revision: job, Inputs: job}
	return node.Choose(names...)
}

// byMaster has the next runs repeat the job "base", after a change of the fleet.
func byMaster(node *statetest.Node, newest string) *statetest.Node {
	node.Job.Origin = hotfix.Origin{Job: "automatic", Sequence: 1, Revision: "base", Inputs: "base", Automatic: true, Newest: newest}
	node.Job.Undoable = ""
	node.Job.Pillar.Set("peers", value.Str(node.Job.Pillar.Get("peers"))+"x")
	return node.Choose("main")
}

func converged(t *testing.T) *statetest.Node {
	node := statetest.New(t, openRules)
	node.Job.Pillar.Set("peers", "x")
	byUser(node, "base", 1).Apply()
	return node
}

const closeRules = "urgent: {file.managed: [name: $DIR/etc/rules, contents: closed]}\n"

func expectRules(node *statetest.Node, want string) {
	node.T.Helper()
	if got := node.Files()["etc/rules"]; got != "0644 "+want+"\n" {
		node.T.Fatalf("the rules are %q, want %q", got, want)
	}
}

func TestAJobOfTheMastersOwnLeavesAHotfixInPlace(t *testing.T) {
	for name, fix := range map[string]string{
		"the same file":  closeRules,
		"an edit":        "urgent: {file.replace: [name: $DIR/etc/rules, pattern: open, repl: closed, backup: false]}",
		"a folder":       "urgent: {file.recurse: [name: $DIR/etc, source: 'salt://etc']}",
		"a failed run":   closeRules + "bad: test.fail_without_changes",
		"the same state": "rules: {file.managed: [name: $DIR/etc/rules, contents: closed]}\nload: {cmd.wait: [name: cat $DIR/etc/rules >$DIR/loaded, watch: [rules]]}",
	} {
		t.Run(name, func(t *testing.T) {
			node := converged(t)
			node.Put("fix.sls", fix)
			node.Put("etc/rules", "closed\n")
			byUser(node, "fix", 2, "fix").Apply()
			result := byMaster(node, "fix").Apply("skipped rules", "changed peers", "changed load")
			if len(result.Warnings) != 1 || !strings.Contains(result.Warnings.Error(), "job fix: rules") || !strings.Contains(result.States[0].Comment, "job fix") {
				t.Error(statetest.Describe(result))
			}
			expectRules(node, "closed")

			byUser(node, "whole", 3).Apply()
			byMaster(node, "").Apply("ok rules", "changed peers", "changed load")
			expectRules(node, "open")
		})
	}
}

func TestAHotfixIsSafeFromStatesThatDoNotNameItsFile(t *testing.T) {
	for _, sls := range []string{
		"old: {file.recurse: [name: $DIR/etc, source: 'salt://etc']}",
		"old: {file.directory: [name: $DIR/etc, clean: true]}",
		"old: {file.absent: [name: $DIR/etc]}",
		"old: {cmd.run: [name: echo open >$DIR/etc/rules]}",
	} {
		node := converged(t)
		node.Put("fix.sls", closeRules+"old: {cmd.run: [name: 'true']}")
		byUser(node, "fix", 2, "fix").Apply()
		node.Put("main.sls", sls)
		node.Put("etc/rules", "open\n")
		byMaster(node, "fix").Apply("skipped old")
		expectRules(node, "closed")
	}
}

func TestAReactionThatAHotfixHasReplacedStaysPending(t *testing.T) {
	node := converged(t)
	node.Put("fix.sls", "load: {cmd.wait: [name: 'true']}")
	byUser(node, "fix", 2, "fix").Apply("ok load")
	byMaster(node, "").Apply("ok rules", "changed peers", "skipped load")
	byUser(node, "whole", 3).Apply("ok rules", "ok peers", "changed load")
}

func TestALaterApplyReplacesAHotfix(t *testing.T) {
	node := converged(t)
	node.Put("fix.sls", closeRules)
	byUser(node, "fix", 2, "fix").Apply("changed urgent")
	byUser(node, "again", 3, "fix").Apply("ok urgent")
	if said := statetest.Describe(byMaster(node, "fix").Apply("skipped rules", "changed peers", "changed load")); !strings.Contains(said, "job again") {
		t.Error(said)
	}
	byMaster(node, "").Job.Origin.Sequence = 3
	node.Apply("changed rules", "changed peers", "changed load")

	byUser(node, "last", 4, "fix").Apply("changed urgent")
	byUser(node, "base", 1, "main").Apply("changed rules", "ok peers", "changed load")
	byMaster(node, "last").Apply("ok rules", "changed peers", "changed load")
}

func TestAnUndoTakesTheRecordOfHotfixesBack(t *testing.T) {
	node := converged(t)
	node.Put("fix.sls", closeRules)
	node.Job.Undoable = "fix"
	byUser(node, "fix", 2, "fix").Apply("changed urgent")
	statetest.Undo(t, node, report.NodeRolledBack)
	byMaster(node, "").Apply("ok rules", "changed peers", "changed load")

	byUser(node, "second", 3, "fix").Apply("changed urgent")
	for job, names := range map[string][]string{"whole": nil, "named": {"main"}} {
		node.Job.Undoable = job
		byUser(node, job, 4, names...).Apply()
		statetest.Undo(t, node, report.NodeRolledBack)
		byMaster(node, "second").Apply("skipped rules", "changed peers", "changed load")
		expectRules(node, "closed")
	}
}

func TestAJobOfTheMastersOwnFailsIfAHotfixIsUnknown(t *testing.T) {
	node := converged(t)
	before := node.Files()
	result := byMaster(node, "ancient").Apply()
	if said := statetest.Describe(result); result.Status != report.NodeFailed || !strings.Contains(said, "job ancient") || !strings.Contains(said, "apply the whole top file") {
		t.Error(said)
	}
	node.ExpectFiles(before)
}

func TestALocalChangeIsAHotfixUntilTheNextRevision(t *testing.T) {
	locally := func(node *statetest.Node) {
		node.Put("fix.sls", closeRules+"peers: {file.exists: [name: $DIR/peers]}")
		node.Job.Origin = hotfix.Origin{Local: true}
		node.Choose("fix").Apply("changed urgent", "ok peers")
	}
	node := converged(t)
	locally(node)
	if said := statetest.Describe(byMaster(node, "").Apply("skipped rules", "changed peers", "changed load")); !strings.Contains(said, "kminion apply") {
		t.Error(said)
	}
	node.Job.Origin.Sequence, node.Job.Origin.Revision = 2, "next"
	node.Choose().Apply("changed rules", "ok peers", "changed load")

	image := statetest.New(t, openRules)
	image.Seed(map[string]string{"etc/rules": "0644 ", "peers": "0644 "})
	locally(image)
	byMaster(image, "").Apply("changed rules", "changed peers", "changed load")
}
