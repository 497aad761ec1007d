package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestAPrereqMayNameStatesThatRequireEachOther(t *testing.T) {
	const (
		drain = "drain: {test.succeed_with_changes: [prereq: [pkg, conf]]}\n"
		rest  = "conf: {file.managed: [name: $DIR/conf, require: [middle]]}\n" +
			"middle: {test.nop: [require: [pkg]]}\npkg: {file.managed: [name: $DIR/pkg]}\n"
	)
	for _, tree := range []string{drain + rest, rest + drain} {
		node := statetest.New(t, tree)
		node.Seed(map[string]string{"pkg": "0644 "})
		node.DryRun("changed drain", "ok pkg", "ok middle", "changed conf")
		node.Apply("changed drain", "ok pkg", "ok middle", "changed conf")
		node.Apply("ok drain", "ok pkg", "ok middle", "ok conf")
	}
}

func TestPrereqsThatMeetAgainAreNotPlannedOncePerPath(t *testing.T) {
	var tree strings.Builder
	for i := range 40 {
		fmt.Fprintf(&tree, "a%d: {test.succeed_with_changes: [prereq: [a%d, b%[2]d]]}\n", i, i+1)
		fmt.Fprintf(&tree, "b%d: {test.succeed_with_changes: [prereq: [a%d, b%[2]d]]}\n", i, i+1)
	}
	tree.WriteString("a40: test.succeed_with_changes\nb40: test.succeed_with_changes\n")
	if said := statetest.Describe(statetest.New(t, tree.String()).Apply()); strings.Count(said, "changed ") != 82 {
		t.Error(said)
	}
}

func TestAListenerReactsToTheChangeOfAStateThatFailed(t *testing.T) {
	node := statetest.New(t, "a: test.fail_with_changes\nb: {test.nop: [listen: [test: a]]}")
	node.Apply("failed a", "ok b", "changed listener_b")
	node.Put("main.sls", "a: test.nop\nb: {test.nop: [listen: [test: a]]}")
	node.Apply("ok a", "ok b")
}

func TestAStateThatWasNotRunDoesNotSatisfyRequireAny(t *testing.T) {
	statetest.New(t, "a: test.fail_without_changes\nb: test.nop\nc: {test.nop: [onchanges: [b]]}\nd: {test.nop: [require_any: [a, c]]}").
		Apply("failed a", "ok b", "ok c", "blocked d")
}

func TestOnchangesAndOnfailMustBothBeMet(t *testing.T) {
	statetest.New(t, "a: test.succeed_with_changes\nb: {test.succeed_with_changes: [onchanges: [a], onfail: [a]]}").Apply("changed a", "ok b")
}

func TestManyWatchersOfOneSLSEachGetOnePendingReaction(t *testing.T) {
	node := statetest.New(t, "include: [files]\n{% for i in range(30) %}\n"+
		"r{{ i }}: {cmd.wait: [name: x, cwd: $DIR/missing, watch: [sls: files]]}\n{% endfor %}")
	node.Put("files.sls", "{% for i in range(30) %}\n$DIR/f{{ i }}: file.managed\n{% endfor %}")
	node.Apply()
	journal, err := os.ReadFile(filepath.Join(node.Job.DataDir, "journal"))
	must.Succeed(t, err)
	if pending := strings.Count(string(journal), `"owe"`); pending != 30 {
		t.Errorf("%d pending reactions, want 30", pending)
	}
}

func withPendingReload(t *testing.T) *statetest.Node {
	node := statetest.New(t, statetest.ReloadingBy("wait", "watch"))
	node.Seed(map[string]string{"broken": "0644 "})
	node.Apply("changed conf", "failed reload")
	must.Succeed(t, os.Remove(filepath.Join(node.Dir, "broken")))
	return node
}

func TestAStagedRunLeavesTheLiveSystemsPendingReactionsAlone(t *testing.T) {
	node := withPendingReload(t)
	node.Job.Root = t.TempDir()
	node.Apply("changed conf", "skipped reload")
	node.Job.Root = ""
	node.Apply("ok conf", "changed reload")
}

func TestAStateThatCannotReactDoesNotTakeAnothersPendingReaction(t *testing.T) {
	node := statetest.New(t, "a: test.succeed_with_changes\nb: {file.managed: [name: $DIR/d/f, onchanges: [a]]}")
	node.Apply("changed a", "failed b")
	node.Put("other.sls", "c: {file.absent: [name: $DIR/d/f]}")
	node.Job.SLS, node.Job.WholeTop = []string{"other"}, false
	node.Apply("ok c")
	node.Put("main.sls", "a: test.nop\nb: {file.managed: [name: $DIR/d/f, makedirs: True, onchanges: [a]]}")
	node.Job.SLS = []string{"main"}
	node.Apply("ok a", "changed b")
}

func TestAPendingOnchangesRunsTheStateAndNotItsWatchReaction(t *testing.T) {
	node := statetest.New(t, "a: test.succeed_with_changes\nb: {test.fail_without_changes: [onchanges: [a]]}")
	node.Apply("changed a", "failed b")
	node.Put("main.sls", "a: test.nop\nb: {test.nop: [onchanges: [a]]}")
	node.Apply("ok a", "ok b")
}

func TestADryRunDoesNotRelyOnWhatMayOrMayNotAppear(t *testing.T) {
	statetest.New(t, `
a: {file.managed: [name: $DIR/a]}
b: {file.managed: [name: $DIR/b, onlyif: test -s $DIR/a]}
c: {cmd.run: [name: 'true', creates: $DIR/b]}`).DryRun("changed a", "unknown b", "unknown c")
	statetest.New(t, "a: {file.exists: [name: $DIR/a, retry: True]}").DryRun("unknown a")
}

func TestAPanicFailsTheRunAndNotTheProcess(t *testing.T) {
	node := withPendingReload(t)
	node.Job.Progress = func(int, int, string) { panic("boom") }
	if result := node.Apply(); result.Status != report.NodeFailed || !strings.Contains(statetest.Describe(result), "boom") {
		t.Errorf("%s: %s", result.Status, statetest.Describe(result))
	}
	node.Job.Progress = nil
	node.Apply("ok conf", "changed reload")
}
