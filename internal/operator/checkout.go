package operator

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/client"
	"kmaster/internal/console"
	"kmaster/internal/tree"
)

// checkout is what git knows of a tree. Without git, or outside a repository, that is nothing.
type checkout struct {
	client.Git
	dir string
}

func inspectCheckout(ctx context.Context, options tree.Options, files *tree.Tree) checkout {
	c := checkout{dir: options.Dir}
	// Only what is uploaded can make the tree dirty.
	parts := []string{tree.TopYAMLName, "states", "salt", "pillar"}
	if len(options.States) > 0 {
		c.dir, parts = options.States[0], nil
	}
	named := append(slices.Clone(options.States), options.Pillar)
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
	if err != nil {
		return c
	}
	c.Commit, _, _ = strings.Cut(hashes, "\n")
	changes, err := c.git(ctx, append([]string{"status", "--porcelain", "--untracked-files=normal", "--"}, parts...)...)
	c.Dirty = changes != "" || err != nil // git refuses a part that lies outside the repository
	return c
}

// behind says what the checkout lacks of the commit that the fleet runs, and is empty if it lacks nothing.
func (c checkout) behind(ctx context.Context, fleet string) string {
	if c.Commit == "" || fleet == "" {
		return ""
	}
	answer, err := c.git(ctx, "rev-list", "--count", "--end-of-options", c.Commit+".."+fleet, "--")
	missing, parseErr := strconv.Atoi(answer)
	switch {
	case err != nil || parseErr != nil:
		return fmt.Sprintf("the checkout may be behind the fleet, which runs commit %s: that commit is not here (git fetch?)", shortHash(fleet))
	case missing > 0:
		return fmt.Sprintf("the checkout is %s behind the fleet, which runs commit %s", console.Count(missing, "commit"), shortHash(fleet))
	}
	return ""
}

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	options := []string{"-C", c.dir, "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"}
	out, err := exec.CommandContext(ctx, "git", append(options, args...)...).Output()
	return strings.TrimSpace(string(out)), err
}
