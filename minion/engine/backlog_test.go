package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/minion/savedplan"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func setCert(node *statetest.Node, text string) {
	node.Put("cert.sls", "cert: {file.managed: [name: $DIR/cert, contents: "+text+"]}")
}

// watchedCert returns a converged node on which main reacts to a change of the SLS cert.
func watchedCert(t *testing.T, reaction string) *statetest.Node {
	node := statetest.New(t, "include: [cert]\nreload: {"+strings.Replace(reaction, "[", "[name: cat $DIR/cert >>$DIR/loaded, ", 1)+"}")
	setCert(node, "old")
	node.Apply()
	return node
}

func expectLoaded(node *statetest.Node, texts ...string) {
	node.T.Helper()
	if got := strings.Fields(node.Files()["loaded"])[1:]; !slices.Equal(got, texts) {
		node.T.Fatalf("the service has loaded %q, want %q", got, texts)
	}
}

const watchesCert = "cmd.wait: [watch: [file: cert]]"

func TestAChangeByANamedSLSStillCallsForItsReactions(t *testing.T) {
	for _, reaction := range []string{
		watchesCert, "cmd.wait: [listen: [cert]]", "cmd.run: [onchanges: [file: $DIR/cert]]", "cmd.run: [onchanges_any: [sls: cert]]",
		"cmd.wait: [watch_any: [file: 'ce*']]",
	} {
		t.Run(reaction, func(t *testing.T) {
			node := watchedCert(t, reaction)
			setCert(node, "new")
			node.Choose("cert").Apply("changed cert")
			node.Apply("ok cert")
			if said := statetest.Describe(node.Choose().DryRun()); !strings.Contains(said, "cert in an earlier run") {
				t.Errorf("the dry run says\n%s", said)
			}
			node.Apply()
			node.Apply("ok cert", "ok reload")
			expectLoaded(node, "old", "new")
		})
	}
}

func TestAChangeByAnSLSOutsideTheTopFileReachesItsWatchers(t *testing.T) {
	for reaction, fix := range map[string]string{
		watchesCert:                            "urgent: {file.managed: [name: $DIR/cert, contents: new]}",
		"cmd.wait: [watch: [cert]]":            "urgent: {file.replace: [name: $DIR/./cert, pattern: old, repl: new, backup: false]}",
		"cmd.wait: [watch: [file: '$DIR/c*']]": "urgent: {file.managed: [name: $DIR/chain, contents: x]}\nwrite: {cmd.run: [name: echo new >$DIR/cert]}",
	} {
		node := watchedCert(t, reaction)
		node.Put("fix.sls", fix)
		node.Choose("fix").Apply()
		setCert(node, "new")
		node.Choose().Apply("ok cert", "changed reload")
		expectLoaded(node, "old", "new")
	}
}

func TestAChangeByANamedSLSLeavesNoReactionIfItDidNotHappen(t *testing.T) {
	node := watchedCert(t, watchesCert)
	setCert(node, "new, check_cmd: 'false'")
	node.Choose("cert").Apply("failed cert")
	setCert(node, "new")
	node.DryRun("changed cert")
	node.Job.Undoable = statetest.UndoableJob
	node.Apply("changed cert")
	statetest.Undo(t, node, report.NodeRolledBack)
	setCert(node, "old")
	node.Choose().Apply("ok cert", "ok reload")
}

func TestAChangeByANamedSLSOutlastsTheUndoOfALaterJob(t *testing.T) {
	for _, names := range [][]string{nil, {"cert"}, {"main"}} {
		node := watchedCert(t, "cmd.wait: [watch: [cert], require: [gate]]}\ngate: {test.nop: []")
		setCert(node, "new")
		node.Choose("cert").Apply("changed cert")
		setCert(node, "newer")
		node.Job.Undoable = statetest.UndoableJob
		node.Put("main.sls", "include: [cert]\ngate: test.fail_without_changes\nreload: {cmd.wait: [name: cat $DIR/cert >>$DIR/loaded, watch: [cert], require: [gate]]}")
		node.Choose(names...).Apply()
		statetest.Undo(t, node, report.NodeRolledBack)
		setCert(node, "new")
		node.Put("main.sls", "include: [cert]\nreload: {cmd.wait: [name: cat $DIR/cert >>$DIR/loaded, watch: [cert]]}")
		node.Choose().Apply("ok cert", "changed reload")
		expectLoaded(node, "old", "new")
	}
}

func TestAChangeByANamedSLSIsOnRecordBeforeItIsMade(t *testing.T) {
	node := watchedCert(t, watchesCert)
	setCert(node, "new]}\nlook: {cmd.run: [name: cp $DIR/../data/journal $DIR/../at-the-crash")
	node.Choose("cert").Apply("changed cert", "changed look")
	must.Succeed(t, os.Rename(filepath.Join(node.Dir, "../at-the-crash"), filepath.Join(node.Job.DataDir, "journal")))
	setCert(node, "new")
	node.Choose().Apply("ok cert", "changed reload")
}

func TestASavedPlanHasTheReactionsOfANamedSLS(t *testing.T) {
	node := watchedCert(t, watchesCert)
	setCert(node, "new")
	node.Choose("cert").Apply("changed cert")
	node.Job.SavePlan = true
	planned := node.Choose().DryRun("ok cert", "changed reload")
	node.Job.SavePlan, node.Job.Plan = false, &savedplan.Plan{States: planned.States[1:]}
	node.Apply("ok cert", "changed reload")
}

// Each service reloads once at the first run that has it after a change of its files, however the runs are cut up.
func TestEachWatchGetsEachChangeOnce(t *testing.T) {
	t.Parallel()
	const files, services = 3, 3
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 3))
		node := statetest.New(t, "include: [f0, f1, f2, s0, s1, s2]")
		watched := make([][]int, services)
		for s := range services {
			watched[s] = random.Perm(files)[:2]
			node.Put(fmt.Sprintf("s%d.sls", s), fmt.Sprintf("include: [f%d, f%d]\ns%d: {test.succeed_with_changes: [onchanges: [f%[1]d, f%[2]d]]}", watched[s][0], watched[s][1], s))
		}
		wanted, onDisk, stale := [files]int{1, 1, 1}, [files]int{}, [services]bool{}
		for step := range 12 {
			wanted[random.IntN(files)] += random.IntN(2)
			for f, version := range wanted {
				node.Put(fmt.Sprintf("f%d.sls", f), fmt.Sprintf("f%d: {file.managed: [name: $DIR/f%[1]d, contents: v%d]}", f, version))
			}
			hasFiles, hasServices, names := []int{0, 1, 2}, []int{0, 1, 2}, []string(nil)
			switch one := random.IntN(files); random.IntN(5) {
			case 0, 1:
				hasFiles, hasServices, names = []int{one}, nil, []string{fmt.Sprint("f", one)}
			case 2, 3:
				hasFiles, hasServices, names = watched[one], []int{one}, []string{fmt.Sprint("s", one)}
			}
			for _, f := range hasFiles {
				for s := range services {
					stale[s] = stale[s] || onDisk[f] != wanted[f] && slices.Contains(watched[s], f)
				}
				onDisk[f] = wanted[f]
			}
			got := statetest.Statuses(node.Apply(statetest.Statuses(node.Choose(names...).DryRun())...))
			for _, s := range hasServices {
				if slices.Contains(got, fmt.Sprint("changed s", s)) != stale[s] {
					t.Fatalf("seed %d, step %d, %q: s%d is stale: %v, but got %q", seed, step, names, s, stale[s], got)
				}
				stale[s] = false
			}
		}
	}
}
