package alias_test

import (
	"testing"

	"kmaster/minion/converge"
	"kmaster/test/statetest"
)

func TestAliases(t *testing.T) {
	statetest.Edits(t, statetest.Staged, "etc/aliases", map[string]statetest.Edit{
		"new":          {SLS: "root: {alias.present: [target: [a, b]]}", Before: "# c\nx:y", After: "# c\nx:y\nroot: a, b\n"},
		"continued":    {SLS: "x: {alias.present: [target: [a, b]]}", Before: "X:\ta, # first\n  b\n"},
		"updated":      {SLS: "x: {alias.present: [target: c]}", Before: "x: a, # why\n  b\ny: z\n", After: "x: c # why\ny: z\n"},
		"absent":       {SLS: "x: {alias.absent: []}", Before: "x: a,\n  b\nxy: z,\n  w\n", After: "xy: z,\n  w\n"},
		"a line break": {SLS: `x: {alias.present: [target: "a\nroot: b"]}`, Refusal: "line break"},
	})
}

func TestNewaliasesRunsAfterAChange(t *testing.T) {
	n := statetest.New(t, "x: {alias.present: [target: y]}")
	n.Job.Pillar.Set("aliases.file", n.Dir+"/aliases")
	n.Program("newaliases", "cat $DIR/aliases >>$DIR/db; chmod 600 $DIR/db")
	n.Converges()
	n.ExpectFiles(map[string]string{"aliases": "0644 x: y\n", "db": "0600 x: y\n"})
}

func TestNewaliasesIsPendingUntilItSucceeds(t *testing.T) {
	n := statetest.New(t, "x: {alias.present: [target: y]}")
	n.Job.Pillar.Set("aliases.file", n.Dir+"/aliases")
	n.Program("newaliases", "exit 1")
	n.Apply("failed x")
	n.Apply("failed x")
	n.Program("newaliases", "cat $DIR/aliases >>$DIR/db; chmod 600 $DIR/db")
	n.Converges()
	n.ExpectFiles(map[string]string{"aliases": "0644 x: y\n", "db": "0600 x: y\n"})
}

func TestARetryRunsNewaliasesAgain(t *testing.T) {
	n := statetest.New(t, "x: {alias.present: [target: y, retry: {attempts: 2, interval: 0}]}")
	n.Job.Pillar.Set("aliases.file", n.Dir+"/aliases")
	n.Program("newaliases", "exit 1")
	n.Apply("failed x")
}

func TestNewaliasesStaysPendingForARenamedState(t *testing.T) {
	n := statetest.New(t, "x: {alias.absent: [name: a]}")
	n.Job.Pillar.Set("aliases.file", n.Dir+"/aliases")
	n.Seed(map[string]string{"aliases": "0644 a: y\n"})
	n.Program("newaliases", "exit 1")
	n.Apply("failed x")
	n.Put("main.sls", "x: {alias.absent: [name: b]}")
	n.Program("newaliases", "exit 0")
	if warnings := n.Converges().Warnings; len(warnings) > 0 {
		t.Errorf("got the warnings %v", warnings)
	}
}

func TestNewaliasesIsPendingAfterAnUndo(t *testing.T) {
	n := statetest.New(t, "x: {alias.present: [target: new]}")
	n.Job.Pillar.Set("aliases.file", n.Dir+"/aliases")
	n.Seed(map[string]string{"aliases": "0644 x: old\n"})
	n.Program("newaliases", "cat $DIR/aliases >$DIR/db; chmod 600 $DIR/db")
	n.Job.Undoable = "job"
	converge.Undo(t.Context(), n.Job, n.Apply("changed x"))
	n.ExpectFiles(map[string]string{"aliases": "0644 x: old\n", "db": "0600 x: new\n"})
	n.Job.Undoable = ""
	n.Put("main.sls", "x: {alias.present: [target: old]}")
	n.Converges()
	n.ExpectFiles(map[string]string{"aliases": "0644 x: old\n", "db": "0600 x: old\n"})
}
