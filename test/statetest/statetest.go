// Package statetest runs states in a temporary folder, and holds the contract that every state function must meet.
package statetest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/state"
	"kmaster/test/treetest"
)

// Node is a folder to manage, a tree and a data folder. In the texts it is given, $DIR stands for that folder.
type Node struct {
	T    testing.TB
	Dir  string
	Job  converge.Job
	tree fstest.MapFS
}

// New returns a node whose tree has the one SLS file main.
func New(t testing.TB, main string) *Node {
	base, err := filepath.EvalSymlinks(t.TempDir())
	n := &Node{T: t, Dir: filepath.Join(base, "node"), tree: fstest.MapFS{}}
	n.must(err)
	n.must(os.Mkdir(n.Dir, 0o755))
	n.Job = converge.Job{
		SLS: []string{"main"}, WholeTop: true, DataDir: filepath.Join(base, "data"),
		Grains: value.NewDict("id", "node1"), Pillar: value.NewDict("dir", n.Dir),
	}
	n.Put("main.sls", main)
	return n
}

func (n *Node) must(err error) {
	n.T.Helper()
	if err != nil {
		n.T.Fatal(err)
	}
}

// Expand replaces $DIR.
func (n *Node) Expand(text string) string { return strings.ReplaceAll(text, "$DIR", n.Dir) }

// Put adds or replaces a file of the tree.
func (n *Node) Put(name, text string) {
	n.tree[name] = &fstest.MapFile{Data: []byte(n.Expand(text)), Mode: 0o644}
}

// Seed creates files in the folder, written as Files returns them.
func (n *Node) Seed(files map[string]string) {
	n.T.Helper()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		at, entry := filepath.Join(n.Dir, name), n.Expand(files[name])
		n.must(os.MkdirAll(filepath.Dir(at), 0o755))
		if target, isLink := strings.CutPrefix(entry, "-> "); isLink {
			n.must(os.Symlink(target, at))
			continue
		}
		var mode state.Mode
		n.must(mode.UnmarshalValue(entry[:4]))
		if entry[4] == '/' {
			n.must(os.MkdirAll(at, 0o755))
		} else {
			n.must(os.WriteFile(at, []byte(entry[5:]), 0o600))
		}
		n.must(os.Chmod(at, mode.Bits))
	}
}

// Files describes all that is in the folder: "0644 text" for a file, "0755/" for a folder, "-> target" for a link.
func (n *Node) Files() map[string]string {
	n.T.Helper()
	files := map[string]string{}
	n.must(filepath.WalkDir(n.Dir, func(at string, entry fs.DirEntry, err error) error {
		if err != nil || at == n.Dir {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files[at[len(n.Dir)+1:]], err = describe(at, info.Mode())
		}
		return err
	}))
	return files
}

func describe(at string, mode fs.FileMode) (string, error) {
	switch {
	case mode.IsDir():
		return state.Octal(mode) + "/", nil
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(at)
		return "-> " + target, err
	case mode&0o400 == 0: // a tester who is not root cannot read it as it is
		if err := os.Chmod(at, mode|0o400); err != nil {
			return "", err
		}
		defer os.Chmod(at, mode) //nolint:errcheck // the same call has just worked
	}
	data, err := os.ReadFile(at)
	return state.Octal(mode) + " " + string(data), err
}

// Run runs the job, and returns its report.
func (n *Node) Run(ctx context.Context, dryRun bool) report.Node { return n.Outcome(ctx, dryRun).Node }

// Outcome runs the job. The dry run of a repair is a check.
func (n *Node) Outcome(ctx context.Context, dryRun bool) converge.Outcome {
	job := n.Job
	if dryRun && job.Mode == engine.RepairDrift {
		job.Mode = engine.CheckDrift
	} else if dryRun {
		job.Mode = engine.DryRun
	}
	if job.States == nil {
		job.States = treetest.FromFS(n.tree, "states")
	}
	return converge.Run(ctx, job)
}

// Apply runs the job, and expects the given "status id" lines if there are any.
func (n *Node) Apply(want ...string) report.Node {
	n.T.Helper()
	return n.expect("apply", n.Run(n.T.Context(), false), want)
}

// DryRun is Apply for a dry run, which must also leave the folder as it is.
func (n *Node) DryRun(want ...string) report.Node {
	n.T.Helper()
	before := n.Files()
	result := n.Run(n.T.Context(), true)
	n.ExpectFiles(before)
	return n.expect("dry run", result, want)
}

func (n *Node) expect(what string, result report.Node, want []string) report.Node {
	n.T.Helper()
	if got := Statuses(result); want != nil && (!slices.Equal(got, want) || len(result.Errors) > 0) {
		n.T.Fatalf("%s: got %q, want %q\n%s", what, got, want, Describe(result))
	}
	return result
}

// ExpectFiles compares all that is in the folder.
func (n *Node) ExpectFiles(want map[string]string) {
	n.T.Helper()
	if got := n.Files(); !maps.EqualFunc(got, want, func(g, w string) bool { return g == n.Expand(w) }) {
		n.T.Fatalf("files:\n got %q\nwant %q", got, want)
	}
}

// Converges checks the contract: planning writes nothing, the apply does what the plan said, down to the
// changes that it lists, and a second apply is empty. It returns the first apply's result.
func (n *Node) Converges() report.Node {
	n.T.Helper()
	planned := n.DryRun()
	applied := n.Apply(Statuses(planned)...)
	if applied.Status != report.NodeChanged {
		n.T.Fatalf("the apply is %s, want changed\n%s", applied.Status, Describe(applied))
	}
	for i, s := range applied.States {
		if !reflect.DeepEqual(s.Changes, planned.States[i].Changes) {
			n.T.Fatalf("%s: planned %v, applied %v", s.ID, planned.States[i].Changes, s.Changes)
		}
	}
	files := n.Files()
	if again := n.Apply(); again.Status != report.NodeOK {
		n.T.Fatalf("the second apply is %s\n%s", again.Status, Describe(again))
	}
	n.ExpectFiles(files)
	return applied
}

// Refuses checks that the dry run and the apply both fail with the given text, and change nothing.
func (n *Node) Refuses(text string) {
	n.T.Helper()
	before := n.Files()
	for _, result := range []report.Node{n.DryRun(), n.Apply()} {
		if said := Describe(result); result.Status != report.NodeFailed || !strings.Contains(said, n.Expand(text)) {
			n.T.Fatalf("want a failure with %q, got %s\n%s", text, result.Status, said)
		}
	}
	n.ExpectFiles(before)
}

// Statuses returns a line of status and ID for each state.
func Statuses(result report.Node) []string {
	lines := make([]string, len(result.States))
	for i, s := range result.States {
		lines[i] = string(s.Status) + " " + s.ID
	}
	return lines
}

// Describe returns all that a result says.
func Describe(result report.Node) string {
	var text strings.Builder
	for _, problem := range slices.Concat(result.Errors, result.Warnings) {
		fmt.Fprintln(&text, problem)
	}
	for _, s := range result.States {
		fmt.Fprintf(&text, "%s %s (%s): %s %v\n", s.Status, s.ID, s.Name, s.Comment, s.Changes)
	}
	return text.String()
}

// Choose has the next runs apply the named SLS files, or with none the whole top file, which has only main.
func (n *Node) Choose(names ...string) *Node {
	n.Job.SLS, n.Job.WholeTop = names, len(names) == 0
	if n.Job.WholeTop {
		n.Job.SLS = []string{"main"}
	}
	return n
}

// Meanwhile plays another program, which writes a file as the named state begins.
func (n *Node) Meanwhile(id, name, text string) {
	done := false
	n.Job.Progress = func(_, _ int, running string) {
		if running == id && !done {
			done = true
			n.must(os.WriteFile(filepath.Join(n.Dir, name), []byte(text), 0o644))
		}
	}
}
