//go:build lab

package lab

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"kmaster/test/must"
)

// Node is one machine of a lab. Its apt knows only the packages that setup.sh lists, and has not been updated yet.
type Node struct {
	Name    string
	Address string

	lab    *Lab
	number int
}

// Command prepares a program to run in the node, as root.
func (n *Node) Command(argv ...string) *exec.Cmd {
	return n.lab.script(append([]string{"exec", n.Name}, argv...)...)
}

// Try runs a bash script that stops at its first failure, with args as $1 and so on, and returns its trimmed
// standard output. An error carries all output and wraps *exec.ExitError.
func (n *Node) Try(script string, args ...string) (string, error) {
	return output(n.shell(script, args...))
}

// Run is Try for a script that must succeed.
func (n *Node) Run(t testing.TB, script string, args ...string) string {
	t.Helper()
	return mustRun(t, n.shell(script, args...))
}

// Await repeats a script until it succeeds.
func (n *Node) Await(t testing.TB, script string, args ...string) {
	t.Helper()
	must.EventuallySucceed(t, "a check on "+n.Name+" passes", func() error {
		_, err := n.Try(script, args...)
		return err
	})
}

// WriteFile puts text at a path in the node, making its folders.
func (n *Node) WriteFile(t testing.TB, path, text string, mode fs.FileMode) {
	t.Helper()
	n.write(t, path, strings.NewReader(text), mode)
}

// Install copies a program, such as one from Lab.Build, into the node's /usr/local/bin.
func (n *Node) Install(t testing.TB, program string) {
	t.Helper()
	file, err := os.Open(program)
	must.Succeed(t, err)
	defer file.Close()
	n.write(t, "/usr/local/bin/"+filepath.Base(program), file, 0o755)
}

// PowerOff shuts the node down and keeps its disk.
func (n *Node) PowerOff(t testing.TB) {
	t.Helper()
	mustRun(t, n.lab.script("down", n.Name))
}

// PowerOn boots a node that is off and waits until systemd has settled.
func (n *Node) PowerOn(t testing.TB) {
	t.Helper()
	mustRun(t, n.lab.script("up", n.Name, strconv.Itoa(n.number)))
}

func (n *Node) shell(script string, args ...string) *exec.Cmd {
	return n.Command(append([]string{"bash", "-euo", "pipefail", "-c", script, "lab"}, args...)...)
}

// write goes through a dot-named file, so that a watcher such as kubelet never reads half of it.
func (n *Node) write(t testing.TB, path string, content io.Reader, mode fs.FileMode) {
	t.Helper()
	temporary := filepath.Join(filepath.Dir(path), ".lab-"+filepath.Base(path))
	cmd := n.shell(`install -D -m "$1" /dev/stdin "$2"; mv "$2" "$3"`, strconv.FormatUint(uint64(mode), 8), temporary, path)
	cmd.Stdin = content
	mustRun(t, cmd)
}
