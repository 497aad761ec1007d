package alias_test

import (
	"testing"

	"kmaster/minion/internal/statetest"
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
