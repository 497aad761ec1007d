// Package harness runs real kmaster and kminion processes for end-to-end tests: on loopback, as any user, in
// temporary folders. A package that uses it calls Main from its TestMain.
package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var (
	binDir string
	build  = sync.OnceValue(buildPrograms)
)

// Main runs the tests, and then removes the programs that were built for them.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "kmaster-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// Program returns the path of kmaster or kminion, which are built on first use.
func Program(t testing.TB, name string) string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(binDir, name)
}

func buildPrograms() error {
	if binDir == "" {
		return errors.New("TestMain must call harness.Main")
	}
	root, err := ModuleRoot()
	if err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binDir, "./cmd/...")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0") // as they are released
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// ModuleRoot returns the project's folder. It also lists the folders below it: go test reuses a result unless
// something that the test itself read has changed, and it cannot see what a go command run by the test reads.
func ModuleRoot() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(out)))
	return root, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
