//go:build lab

// Package lab gives tests throwaway Debian nodes that run real systemd. It needs root and a finished setup.sh.
package lab

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kmaster/test/must"
)

// Lab is a private network of nodes. Any number of labs can run at once, in one process or in several.
type Lab struct {
	// Share is a folder that every node sees, read-only, at /srv/share.
	Share string

	name     string
	material string // the folder that setup.sh filled
	project  string // the root of the Go module
	booted   atomic.Int32
}

// New opens a lab that is removed, with its nodes, when the test ends or its process dies.
func New(t testing.TB) *Lab {
	t.Helper()
	l := &Lab{
		name:     "klab-" + strings.ToLower(rand.Text()[:8]),
		material: cmp.Or(os.Getenv("KMASTER_LAB"), "/var/tmp/kmaster-lab"),
		project:  filepath.Dir(mustRun(t, exec.Command("go", "env", "GOMOD"))),
	}
	l.Share = filepath.Join(l.material, "runs", l.name, "share")
	l.hold(t)
	return l
}

// hold starts the process that owns the lab. It cleans up when its standard input closes, and has a session of
// its own, so a timeout, a panic or Ctrl-C leaves no node running.
func (l *Lab) hold(t testing.TB) {
	t.Helper()
	var complaints bytes.Buffer
	holder := l.script("hold")
	holder.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	holder.Stderr = &complaints
	stdin, err := holder.StdinPipe()
	must.Succeed(t, err)
	stdout, err := holder.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, holder.Start())
	t.Cleanup(func() {
		if keep, err := time.ParseDuration(os.Getenv("KMASTER_LAB_KEEP")); err == nil && t.Failed() {
			t.Logf("the lab %s stays up for %s, or until Ctrl-C", l.name, keep)
			time.Sleep(keep)
		}
		if err := errors.Join(stdin.Close(), holder.Wait()); err != nil {
			t.Errorf("lab %s: %v\n%s", l.name, err, &complaints)
		}
	})
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatalf("lab %s did not open", l.name)
	}
}

// Boot starts a bare node and waits until systemd has settled. Nodes get addresses from 10.77.0.10 upward.
func (l *Lab) Boot(t testing.TB, name string) *Node {
	t.Helper()
	number := 9 + int(l.booted.Add(1))
	n := &Node{Name: name, Address: fmt.Sprintf("10.77.0.%d", number), lab: l, number: number}
	n.PowerOn(t)
	return n
}

// Build compiles one of the project's programs, such as kminion, as it is released, and returns its path.
func (l *Lab) Build(t testing.TB, program string) string {
	t.Helper()
	path := filepath.Join(l.Share, program)
	mustRun(t, exec.Command("make", "-C", l.project, "BIN="+l.Share, path))
	return path
}

// Dist runs `make dist` for the nodes' platform, with variables such as FORMATS=deb. Nodes find the result in /srv/share/FOLDER.
func (l *Lab) Dist(t testing.TB, folder string, variables ...string) {
	t.Helper()
	args := []string{"-C", l.project, "dist", "DIST=" + filepath.Join(l.Share, folder), "PLATFORMS=linux/" + runtime.GOARCH}
	mustRun(t, exec.Command("make", append(args, variables...)...))
}

func (l *Lab) script(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(l.project, "test", "lab", "node.sh"), append([]string{l.name}, args...)...)
}

// output returns a command's trimmed standard output. An error carries both streams and wraps *exec.ExitError.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), err
}

func mustRun(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	text, err := output(cmd)
	must.Succeed(t, err)
	return text
}
