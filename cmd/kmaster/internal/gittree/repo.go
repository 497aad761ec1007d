// Package gittree copies paths of a git commit into a folder. It reads objects only, so the working tree stays as it
// is and no filter or hook runs.
package gittree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Repo is a git working tree, main or linked.
type Repo struct {
	Top string // absolute, and free of symbolic links
}

// Find returns the repository that holds path, which need not exist.
func Find(ctx context.Context, path string) (Repo, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return Repo{}, err
	}
	for !IsFolder(dir) {
		dir = filepath.Dir(dir)
	}
	top, err := Repo{dir}.output(ctx, "rev-parse", "--show-toplevel")
	return Repo{top}, err
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Commit returns the full name of the commit that revision stands for.
func (r Repo) Commit(ctx context.Context, revision string) (string, error) {
	commit, err := r.output(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err == nil || ctx.Err() != nil {
		return commit, err
	}
	unknown := fmt.Sprintf("%q is neither a folder nor a commit of %s", revision, r.Top)
	if base, head, isRange := strings.Cut(revision, ".."); isRange && base != "" {
		return "", fmt.Errorf(`%s; give the two ends apart, or "$(git merge-base %s %s)" for what a branch adds`,
			unknown, base, strings.TrimPrefix(head, "."))
	}
	if shallow, _ := r.output(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", fmt.Errorf("%s, which is a shallow clone; fetch it with `%s`", unknown, fetchCommand(revision))
	}
	return "", errors.New(unknown)
}

// fetchCommand returns what makes a revision known in a shallow clone, which is often of one branch only.
func fetchCommand(revision string) string {
	name, depth := revision, "--depth=1"
	if at := strings.IndexAny(revision, "~^"); at >= 0 {
		name, depth = revision[:at], "--unshallow"
	}
	branch, remote := strings.CutPrefix(name, "origin/")
	isHash := strings.Trim(name, "0123456789abcdef") == ""
	switch {
	case remote:
		return fmt.Sprintf("git fetch %s origin +%s:refs/remotes/origin/%[2]s", depth, branch)
	case name == "HEAD" || name == "@":
		return "git fetch --unshallow"
	case isHash && len(name) >= 40:
		return fmt.Sprintf("git fetch %s origin %s", depth, name)
	case isHash:
		return "git fetch --unshallow"
	}
	return fmt.Sprintf("git fetch %s origin %s:%[2]s", depth, name)
}

// Relative returns the slash-separated name of path in the repository, or false if it lies outside.
// Links are followed only as far as the repository: those inside it may differ between commits.
func (r Repo) Relative(path string) (string, bool) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", false
	}
	parts := strings.Split(absolute, "/")
	for i := range parts {
		resolved, err := filepath.EvalSymlinks("/" + filepath.Join(parts[:i+1]...))
		if err != nil {
			break
		}
		if inside, err := filepath.Rel(r.Top, resolved); err == nil && filepath.IsLocal(inside) {
			return filepath.Join(inside, filepath.Join(parts[i+1:]...)), true
		}
	}
	return "", false
}

// Tracks reports whether the index has a file at or below name.
func (r Repo) Tracks(ctx context.Context, name string) (bool, error) {
	listed, err := r.output(ctx, "ls-files", "--", name)
	return listed != "", err
}

func (r Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	safe := []string{"-C", r.Top, "--literal-pathspecs", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}
	cmd := exec.CommandContext(ctx, "git", append(safe, args...)...)
	// Git sets these for a hook that calls us, and they would make any folder pass for the top of the repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	return cmd
}

func (r Repo) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
