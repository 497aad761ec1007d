package harness

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/test/must"
)

// Workspace is a test's temporary folder. Programs run in it, so it is also their tree.
type Workspace struct {
	t   testing.TB
	Dir string
	Env []string // added to the variables of programs that start from now on
	// Programs is a folder with another kmaster and kminion, to be started from now on. If empty, they are the current ones.
	Programs string
}

// NewWorkspace returns an empty workspace.
func NewWorkspace(t testing.TB) *Workspace {
	dir := t.TempDir()
	// As on a real node, a file's own mode then decides whether its text is private.
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o711), os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	return &Workspace{t: t, Dir: dir}
}

// Path returns the full path of a file in the workspace.
func (w *Workspace) Path(name string) string { return filepath.Join(w.Dir, name) }

// Write creates or replaces a file. $DIR in text stands for the workspace's folder.
func (w *Workspace) Write(name, text string) {
	w.t.Helper()
	if err := os.MkdirAll(filepath.Dir(w.Path(name)), 0o755); err != nil {
		w.t.Fatal(err)
	}
	if err := os.WriteFile(w.Path(name), []byte(strings.ReplaceAll(text, "$DIR", w.Dir)), 0o644); err != nil {
		w.t.Fatal(err)
	}
}

// States makes sls the one state file, states/main.sls, that the top file gives to every node.
func (w *Workspace) States(sls string) {
	w.t.Helper()
	w.Write("top.sls.yaml", "base:\n  '*': [main]\n")
	w.Write("states/main.sls", sls)
}

// Read returns a file's text, which is empty if there is no such file.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.Path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.t.Fatal(err)
	}
	return string(data)
}

// Exists reports whether there is such a file.
func (w *Workspace) Exists(name string) bool {
	_, err := os.Lstat(w.Path(name))
	return err == nil
}

// Await waits for a file to appear.
func (w *Workspace) Await(name string) {
	w.t.Helper()
	must.Eventually(w.t, name+" exists", func() bool { return w.Exists(name) })
}

// Run runs kmaster or kminion to its end.
func (w *Workspace) Run(program string, args ...string) Result {
	w.t.Helper()
	return w.Start(program, args...).Wait()
}

// Start starts kmaster or kminion. The end of the test kills it.
func (w *Workspace) Start(program string, args ...string) *Process {
	w.t.Helper()
	p := newProcess(w.t, w.command(program, args))
	p.start()
	return p
}

func (w *Workspace) command(program string, args []string) *exec.Cmd {
	w.t.Helper()
	path := filepath.Join(w.Programs, program)
	if w.Programs == "" {
		path = Program(w.t, program)
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = w.Dir
	// The developer's own settings must not point a test at a real master.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "KMASTER_") || strings.HasPrefix(entry, "KMINION_") || strings.HasPrefix(entry, "NO_COLOR=")
	})
	cmd.Env = append(append(cmd.Env, "TERM=xterm"), w.Env...)
	return cmd
}

// Git runs git in a folder of the workspace, with none of the developer's settings, and returns its trimmed output.
func (w *Workspace) Git(dir string, args ...string) string {
	w.t.Helper()
	options := []string{"-C", w.Path(dir), "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	cmd.Env = slices.Concat(cmd.Env, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, w.Env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}
