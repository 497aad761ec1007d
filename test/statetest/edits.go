package statetest

import (
	"os"
	"path/filepath"
	"testing"
)

// Staged is New for a node that is staged in its folder.
func Staged(t testing.TB, main string) *Node {
	n := New(t, main)
	n.Job.Root = n.Dir
	return n
}

// Program puts a shell script first on the PATH, until the test ends.
func (n *Node) Program(name, script string) {
	bin := n.T.TempDir()
	n.must(os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+n.Expand(script)+"\n"), 0o755))
	n.T.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

// Edit is a case for the states that edit one file. With neither After nor Refusal, they must change nothing.
type Edit struct {
	SLS           string
	Before, After string // with no text before, the file is missing
	Refusal       string
}

// Edits checks the contract for each case, on the file at a path in the folder of a node that newNode makes.
func Edits(t *testing.T, newNode func(t testing.TB, main string) *Node, path string, cases map[string]Edit) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, c.SLS)
			if c.Before != "" {
				n.Seed(map[string]string{path: "0600 " + c.Before})
			}
			switch {
			case c.Refusal != "":
				n.Refuses(c.Refusal)
			case c.After == "":
				before := n.Files()
				n.DryRun("ok x")
				n.Apply("ok x")
				n.ExpectFiles(before)
			default:
				n.Converges()
				if got := n.Files()[path][len("0600 "):]; got != n.Expand(c.After) {
					t.Errorf("got %q\nwant %q", got, c.After)
				}
			}
		})
	}
}
