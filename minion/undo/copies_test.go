package undo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestAnUndoKeepsACopyOfWhatMayNotBeTheJobs(t *testing.T) {
	const (
		edit  = "edit: {file.append: [name: $DIR/hosts, text: job]}\n"
		other = "other: {cmd.run: [name: 'echo foreign >>$DIR/hosts']}\n"
	)
	for name, c := range map[string]struct {
		sls    string
		before map[string]string
		copies int
	}{
		"during a command": {edit + other, map[string]string{"hosts": "0644 one\n"}, 1},
		"between two edits": {
			edit + other + "again: {file.append: [name: $DIR/hosts, text: more]}", map[string]string{"hosts": "0644 one\n"}, 1,
		},
		"in a new file": {"new: {file.managed: [name: $DIR/hosts, contents: job]}\n" + other, map[string]string{}, 1},
		"in two files alike": {
			"new: {file.managed: [names: [$DIR/a, $DIR/b], contents: job]}\nother: {cmd.run: [name: 'echo foreign | tee $DIR/a $DIR/b']}",
			map[string]string{}, 2,
		},
		"in a file named after a secret": {
			"new: {file.managed: [name: '$DIR/{{ pillar.key }}', contents: job]}\nother: {cmd.run: [name: 'echo foreign | tee $DIR/*']}",
			map[string]string{}, 1,
		},
		"nowhere": {
			edit + "idle: {cmd.run: [name: 'true']}\nagain: {file.append: [name: $DIR/hosts, text: more]}", map[string]string{"hosts": "0644 one\n"}, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := statetest.Undoable(t, c.sls)
			node.Job.Pillar.Set("key", value.NewSecret("quokka-walrus"))
			node.Seed(c.before)
			node.Apply()
			said := statetest.Describe(statetest.Undo(t, node, report.NodeRolledBack))
			node.ExpectFiles(c.before)
			must.Succeed(t, node.Job.DiscardRecords())
			copies, err := filepath.Glob(filepath.Join(node.Job.DataDir, "overwritten", statetest.UndoableJob, "*"))
			must.Succeed(t, err)
			if len(copies) != c.copies || strings.Contains(said, "quokka") {
				t.Fatalf("the copies are %q after\n%s", copies, said)
			}
			for _, at := range copies {
				text, err := os.ReadFile(at)
				must.Succeed(t, err)
				info, err := os.Stat(at)
				must.Succeed(t, err)
				if !strings.Contains(string(text), "foreign") || info.Mode() != 0o600 || !strings.Contains(said, at) {
					t.Errorf("%s has the mode %s and holds %q after\n%s", at, info.Mode(), text, said)
				}
			}
		})
	}
}

func TestAnUndoLeavesAFileOfWhichItCannotKeepACopy(t *testing.T) {
	node := statetest.Undoable(t, "new: {file.managed: [name: $DIR/hosts, contents: job]}\nother: {cmd.run: [name: 'echo foreign >>$DIR/hosts']}")
	node.Apply()
	must.Succeed(t, os.WriteFile(filepath.Join(node.Job.DataDir, "overwritten"), nil, 0o600))
	statetest.Undo(t, node, report.NodeFailed, "no copy of that can be kept")
	node.ExpectFiles(map[string]string{"hosts": "0644 job\nforeign\n"})
}
