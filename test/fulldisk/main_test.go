//go:build fulldisk

// Package fulldisk runs kmaster and kminion on small file systems that are really full. It needs no root, but a kernel
// that gives a user namespaces of their own.
package fulldisk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

const insideVariable = "FULLDISK_INSIDE"

// TestMain runs the tests in a mount namespace that ends with them.
func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) != "" {
		harness.Main(m)
		return
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), insideVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "the tests in a user namespace:", err)
		os.Exit(1)
	}
}

// disk is a tmpfs.
type disk struct {
	t   *testing.T
	dir string
}

func mount(t *testing.T, dir string, kib int) disk {
	t.Helper()
	must.Succeed(t, os.MkdirAll(dir, 0o700))
	must.Succeed(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dk,mode=700", kib)))
	t.Cleanup(func() { must.Succeed(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return disk{t, dir}
}

func (d disk) fill() {
	d.t.Helper()
	file, err := os.OpenFile(filepath.Join(d.dir, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must.Succeed(d.t, err)
	defer file.Close()
	for block := make([]byte, 64<<10); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

// leave fills the disk but for a few KiB.
func (d disk) leave(kib int) {
	d.fill()
	info, err := os.Stat(filepath.Join(d.dir, "filler"))
	must.Succeed(d.t, err)
	must.Succeed(d.t, os.Truncate(filepath.Join(d.dir, "filler"), info.Size()-int64(kib)<<10))
}

func (d disk) free() { must.Succeed(d.t, os.Remove(filepath.Join(d.dir, "filler"))) }

func (d disk) wantNoTemporaries() {
	d.t.Helper()
	must.Succeed(d.t, filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (strings.Contains(path, "/.") || strings.Contains(path, ".tmp")) {
			d.t.Errorf("%s was left behind", path)
		}
		return err
	}))
}

// noise is text that does not compress much.
func noise(kib int) string {
	var text strings.Builder
	for text.Len() < kib<<10 {
		text.WriteString(rand.Text())
	}
	return text.String()
}

// moveMaster puts a master's data folder on a disk of its own.
func moveMaster(t *testing.T, c *harness.Cluster, m *harness.Master, kib int) disk {
	t.Helper()
	m.Kill()
	must.Succeed(t, os.Rename(c.Path(m.Dir), c.Path(m.Dir+".old")))
	d := mount(t, c.Path(m.Dir), kib)
	must.Succeed(t, os.CopyFS(d.dir, os.DirFS(c.Path(m.Dir+".old"))))
	m.Start()
	return d
}

// copied is a state that copies states/big to the file out/big.
const copied = "big: {file.managed: [name: $DIR/out/big, source: 'salt://big', makedirs: true]}"

// hold starts a job on w1 that waits for the file "go", and then prints the file "output".
func hold(c *harness.Cluster) (job string) {
	script := fmt.Sprintf("cd %s; echo ran >>ran; while [ -e ran -a ! -e go ]; do sleep 0.05; done; cat output", c.Dir)
	job = c.Kmaster("exec", "--target", "w1", "--detach", "--shell", "--", script).Expect(0).Line()
	c.Await("ran")
	return job
}
