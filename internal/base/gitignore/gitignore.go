// Package gitignore asks git which files it ignores. All its paths are absolute and free of symbolic links.
package gitignore

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ErrNoGit is the error for a path in a repository, on a machine without git.
var ErrNoGit = exec.ErrNotFound

// IsTop reports whether dir is the top of a working tree: a clone, a submodule or a linked worktree.
func IsTop(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Lstat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}

// Top returns the top of the nearest working tree that holds path, or "".
func Top(path string) string {
	for !IsTop(path) {
		parent := filepath.Dir(path)
		if parent == path {
			return ""
		}
		path = parent
	}
	return path
}

// Below returns what the working tree at top ignores at or below path: files, links, and the tops of other working trees.
// A file that is tracked is not ignored, whatever the patterns say.
func Below(top, path string) (map[string]bool, error) {
	out, _, err := run(top, path, "--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(out, "\x00") {
		if name != "" {
			ignored[filepath.Join(top, name)] = true
		}
	}
	return ignored, err
}

// Whole reports whether the working tree at top ignores a folder itself, and tracks nothing in it.
func Whole(top, dir string) (bool, error) {
	if top == dir {
		return false, nil
	}
	_, ignored, err := run(top, dir, "check-ignore", "--quiet")
	return ignored, err
}

// run reports with ok whether git's answer was yes.
func run(top, path string, args ...string) (out string, ok bool, err error) {
	inside, err := filepath.Rel(top, path)
	if err != nil {
		return "", false, err
	}
	options := []string{"-C", top, "-c", "core.fsmonitor=false"}
	// Git distrusts a repository of another user, which is what root and CI containers mostly see. Whoever owns the files
	// in question decides what they hold anyway.
	if sameOwner(filepath.Join(top, ".git"), path) {
		options = append(options, "-c", "safe.directory="+top)
	}
	cmd := exec.Command("git", slices.Concat(options, args, []string{"--", "./" + inside})...)
	// Git sets these for a hook that calls us, and they would stand for every nested repository too.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name) || strings.HasSuffix(name, "_PATHSPECS")
	}), "LC_ALL=C")
	listed, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		// A submodule that was copied without its parent is no repository.
		if exit.ExitCode() == 1 && len(exit.Stderr) == 0 || bytes.Contains(exit.Stderr, []byte("not a git repository")) {
			return "", false, nil
		}
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	if err != nil {
		return "", false, fmt.Errorf("cannot ask git which files of %s it ignores: %w", path, err)
	}
	return string(listed), true, nil
}

func sameOwner(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(a, &first) == nil && syscall.Stat(b, &second) == nil && first.Uid == second.Uid
}
