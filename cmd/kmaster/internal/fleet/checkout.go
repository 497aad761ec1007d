package fleet

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/internal/api/client"
	"kmaster/internal/salt/tree"
)

// checkout is what git knows of a tree. Without git, or outside a repository, that is nothing.
type checkout struct {
	client.Git
	whyNoCommit error
	options     tree.Options
	dir         string
	parts       []string // what is uploaded: absolute, or relative to dir
}

func inspectCheckout(ctx context.Context, options tree.Options, files *tree.Tree) checkout {
	c := checkout{options: options, dir: options.Dir}
	// Only what is uploaded can make the tree dirty.
	parts := []string{tree.TopYAMLName, "states", "salt", "pillar"}
	if len(options.States) > 0 {
		c.dir, parts = options.States[0], nil
	}
	named := slices.Concat(options.States, options.Pillar)
	if files.TopYAML != nil { // with --states too, the tree's folder may supply this and the pillar
		named = append(named, files.TopYAML.Origin)
	}
	if top, err := files.Pillar.File(tree.TopName); err == nil {
		named = append(named, filepath.Dir(top.Origin))
	}
	for _, path := range named {
		if full, err := filepath.Abs(path); err == nil && path != "" {
			parts = append(parts, full)
		}
	}
	// A folder that the commit does not hold, such as an ignored one, has nothing to do with that commit.
	hashes, err := c.git(ctx, "rev-parse", "HEAD", "HEAD:./")
	c.parts, c.whyNoCommit = parts, err
	if err != nil {
		return c
	}
	c.Commit, _, _ = strings.Cut(hashes, "\n")
	changes, err := c.git(ctx, append([]string{"status", "--porcelain", "--untracked-files=normal", "--"}, parts...)...)
	c.Dirty = changes != "" || err != nil // git refuses a part that lies outside the repository
	return c
}

// missingPillar returns the folder of a pillar that is a submodule and has not been checked out, or "".
func (c checkout) missingPillar(ctx context.Context, files *tree.Tree) string {
	if files.PillarData != nil || c.Commit == "" {
		return ""
	}
	folders := c.options.Pillar
	if len(folders) == 0 {
		folders = []string{filepath.Join(c.options.Dir, "pillar")}
	}
	for _, folder := range folders {
		if c.isEmptySubmodule(ctx, folder) {
			return folder
		}
	}
	return ""
}

func (c checkout) isEmptySubmodule(ctx context.Context, folder string) bool {
	full, err := filepath.Abs(folder)
	if entries, readErr := os.ReadDir(folder); err != nil || readErr != nil || len(entries) > 0 {
		return false
	}
	listed, _ := c.git(ctx, "ls-files", "--stage", "--", full)
	return strings.HasPrefix(listed, "160000 ")
}

func (c checkout) command(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-C", c.dir, "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"}
	return exec.CommandContext(ctx, "git", append(options, args...)...)
}

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	out, err := c.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		first, _, _ := strings.Cut(string(exit.Stderr), "\n")
		err = errors.New("git: " + strings.TrimPrefix(first, "fatal: "))
	}
	return strings.TrimSpace(string(out)), err
}
