package fleet

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kmaster/cmd/kmaster/internal/gittree"
	"kmaster/internal/api/client"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
)

// A branch that was applied and then squashed or rebased has left its changes in the history, but not its commits.

const (
	comparedPatches = 1000
	comparedTrees   = 20 // each is copied out and hashed
)

// hasChangesOf reports whether the checkout's history makes the changes that a commit has and it lacks: one by one,
// or all in one commit.
func (c checkout) hasChangesOf(ctx context.Context, commit string) bool {
	base, err := c.git(ctx, "merge-base", c.Commit, commit)
	if err != nil {
		return false
	}
	ours := c.patchIDs(ctx, "log", "--no-merges", "--max-count="+strconv.Itoa(comparedPatches), base+".."+c.Commit)
	allOurs := func(ids []string) bool {
		return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(ours, id) })
	}
	if allOurs(c.patchIDs(ctx, "diff", base, commit)) {
		return true
	}
	merges, err := c.git(ctx, "rev-list", "--merges", c.Commit+".."+commit, "--") // which can make changes of their own
	return err == nil && merges == "" && allOurs(c.patchIDs(ctx, "log", c.Commit+".."+commit))
}

// patchIDs identifies the patches that git log or git diff prints, whichever lines they land on. It is empty after an error.
func (c checkout) patchIDs(ctx context.Context, command string, args ...string) (ids []string) {
	options := []string{command, "--patch", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-relative", "--submodule=short"}
	if command == "log" {
		options = append(options, "--format=commit %H", "--no-show-signature")
	}
	patches := c.command(ctx, slices.Concat(options, args, []string{"--"})...)
	identify := c.command(ctx, "patch-id", "--stable")
	pipe, err := patches.StdoutPipe()
	if err != nil || patches.Start() != nil {
		return nil
	}
	identify.Stdin = pipe
	out, err := identify.Output()
	pipe.Close()
	if patches.Wait() != nil || err != nil {
		return nil
	}
	for line := range strings.Lines(string(out)) {
		id, _, _ := strings.Cut(line, " ")
		ids = append(ids, id)
	}
	return ids
}

// hasHadContent reports whether the tree had just the files of a revision at one of its commits. That commit
// must not be an ancestor of the revision, which would then be a revert that the checkout lacks. If the revision's own
// commit is not here to show that, the time must.
func (c checkout) hasHadContent(ctx context.Context, theirs client.Revision, isHere bool) bool {
	repo, err := gittree.Find(ctx, c.dir)
	if err != nil {
		return false
	}
	later := "--max-age=" + strconv.FormatInt(theirs.Created.Unix()+1, 10)
	if isHere {
		later = "^" + theirs.Commit
	}
	listed, _ := c.git(ctx, slices.Concat([]string{"rev-list", c.Commit, later, "--"}, c.parts)...) // none, if it fails
	commits := strings.Fields(listed)
	slices.Reverse(commits) // a rewrite comes soon after
	return slices.ContainsFunc(commits[:min(len(commits), comparedTrees)], func(commit string) bool {
		content, err := c.contentAt(ctx, repo, commit)
		return err == nil && content == theirs.Content
	})
}

func (c checkout) contentAt(ctx context.Context, repo gittree.Repo, commit string) (string, error) {
	scratch, err := os.MkdirTemp("", "kmaster-commit-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	var names []string
	for _, part := range c.parts {
		if !filepath.IsAbs(part) {
			part = filepath.Join(c.dir, part)
		}
		if name, inside := repo.Relative(part); inside {
			names = append(names, name)
		}
	}
	if err := repo.Export(ctx, commit, scratch, names); err != nil {
		return "", err
	}
	copied := func(path string) string {
		if name, inside := repo.Relative(path); inside && path != "" {
			return filepath.Join(scratch, name)
		}
		return path
	}
	options := tree.Options{Dir: copied(c.options.Dir)}
	for _, root := range c.options.Pillar {
		options.Pillar = append(options.Pillar, copied(root))
	}
	for _, root := range c.options.States {
		options.States = append(options.States, copied(root))
	}
	files, err := tree.Open(options)
	if err != nil {
		return "", err
	}
	packed, err := revision.Pack(files)
	if err != nil {
		return "", err
	}
	return packed.Snapshot.Content, nil
}
