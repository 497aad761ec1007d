package file_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsChangeFiles(t *testing.T) {
	n := statetest.New(t, `
x:
  module.run:
    - file.makedirs: [$DIR/a/b/file]
    - file.rmdir: [$DIR/a/b]
    - file.mkdir: [$DIR/a, mode: 700]
    - file.write: [$DIR/a/new, one, 2]
    - file.append: [$DIR/old, more]
    - file.copy: [$DIR/old, $DIR/copy]
    - file.set_mode: [$DIR/link, '0600']
    - file.rename: [$DIR/copy, $DIR/a/moved]
    - file.remove: [$DIR/none]`)
	n.Seed(map[string]string{"old": "0640 no end", "link": "-> old"})
	before := n.Files()
	n.DryRun("changed x")
	n.ExpectFiles(before)
	said := statetest.Describe(n.Apply("changed x"))
	for _, answer := range []string{"file.remove:false", "file.set_mode:0600", `file.write:Wrote 2 lines to "$DIR/a/new"`} {
		if !strings.Contains(said, n.Expand(answer)) {
			t.Errorf("want %s in\n%s", answer, said)
		}
	}
	n.ExpectFiles(map[string]string{
		"a": "0755/", "a/new": "0644 one\n2\n", "a/moved": "0640 no end\nmore\n", "old": "0600 no end\nmore\n", "link": "-> old",
	})
}

func TestFunctionsThatChangeFilesRefuse(t *testing.T) {
	for call, want := range map[string]string{
		"rmdir: [$DIR/dir]":                    "is not empty",
		"rmdir: [$DIR/file]":                   "is not a folder",
		"mkdir: [$DIR/file]":                   "is not a folder",
		"append: [$DIR/none, x]":               "no such file",
		"write: [$DIR/file, a, args: [b]]":     "either here or after",
		"copy: [$DIR/file, $DIR/dir]":          "only a file can replace",
		"copy: [$DIR/dir, $DIR/new]":           "is not a file",
		"rename: [$DIR/file, $DIR/dir]":        "only a file can replace",
		"rename: [$DIR/none, $DIR/new]":        "no such file",
		"rename: [$DIR/file, $DIR/file]":       "are the same",
		"set_mode: [$DIR/file, rw]":            "mode",
		"chown: [$DIR/file]":                   "needs a user or a group",
		"chgrp: [$DIR/file, no-such-group-xy]": "no-such-group-xy",
	} {
		n := statetest.New(t, "x: {module.run: [file."+call+"]}")
		n.Seed(map[string]string{"file": "0644 x", "dir/inner": "0644 y"})
		n.Refuses(want)
	}
}
