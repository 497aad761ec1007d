package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/local"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

const motd = "/motd: {file.managed: [contents: {{ pillar.get('text', 'default') }}]}\n"

func newApply(t *testing.T) local.Apply {
	return local.Apply{SLS: []string{"main"}, Grains: value.NewDict("id", "n"), DataDir: t.TempDir(), Root: t.TempDir()}
}

// treeOf returns a tree with one SLS, and a pillar unless that is "".
func treeOf(sls, pillar string) *tree.Tree {
	files := map[string]string{}
	if pillar != "" {
		files = map[string]string{"top.sls": "base: {'*': [site]}", "site.sls": pillar}
	}
	return &tree.Tree{States: treetest.FromMap(map[string]string{"main.sls": sls}), Pillar: treetest.FromMap(files)}
}

func expect(t *testing.T, a local.Apply, status report.NodeStatus, problem, file string) {
	t.Helper()
	node := a.Run(t.Context(), nil)
	got, _ := os.ReadFile(filepath.Join(a.Root, "motd"))
	if node.Status != status || !strings.Contains(node.Errors.Error(), problem) {
		t.Errorf("want %s and %q, got %+v", status, problem, node)
	}
	must.Equal(t, "the file", string(got), file)
}

func TestATreeThatHasLostItsPillarIsRefused(t *testing.T) {
	a := newApply(t)
	a.Tree = treeOf(motd, "text: one")
	expect(t, a, report.NodeChanged, "", "one\n")
	a.Tree = treeOf(motd, "")
	expect(t, a, report.NodeFailed, "--allow-no-pillar", "one\n")
	a.Set = []string{"text=two"}
	expect(t, a, report.NodeFailed, "--allow-no-pillar", "one\n")
	a.AllowNoPillar = true
	expect(t, a, report.NodeChanged, "", "two\n")
}

func TestASetKeyThatNothingReadsChangesNothing(t *testing.T) {
	a := newApply(t)
	a.Tree, a.Set = treeOf(motd, "other: 1"), []string{"txet=two"}
	expect(t, a, report.NodeFailed, "txet", "")
	a.Set = []string{"text=two"}
	expect(t, a, report.NodeChanged, "", "two\n")
}

func TestOnlyRollbackUndoesARunThatFails(t *testing.T) {
	a := newApply(t)
	a.Tree, a.Rollback = treeOf(motd+"bad: test.fail_without_changes", ""), true
	expect(t, a, report.NodeRolledBack, "", "")
	a.Rollback = false
	expect(t, a, report.NodeFailed, "", "default\n")
}
