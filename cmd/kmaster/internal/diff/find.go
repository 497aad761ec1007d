package diff

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/gittree"
	"kmaster/internal/salt/tree"
	"kmaster/internal/ui/cli"
)

// treeParts are what a tree's folder may hold.
var treeParts = []string{tree.TopYAMLName, "states", "salt", "pillar"}

func (v *version) find(ctx context.Context, name string, given tree.Options, export string) error {
	if name == "" {
		return cli.Usagef("it is empty, and must be a git revision or a folder")
	}
	anchor := cmp.Or(given.Dir, ".")
	if anchor == "." && len(given.States) > 0 {
		anchor = given.States[len(given.States)-1] // earlier roots are more often submodules
		if repo, err := gittree.Find(ctx, "."); err == nil && slices.ContainsFunc(given.States, holds(repo)) {
			anchor = "."
		}
	}
	isFolder := gittree.IsFolder(name)
	if isFolder && (filepath.IsAbs(name) || strings.HasPrefix(name, ".") || strings.HasSuffix(name, "/")) {
		return v.inFolder(name, given)
	}
	repo, err := gittree.Find(ctx, anchor)
	var commit string
	if err == nil {
		commit, err = repo.Commit(ctx, name)
	} else {
		err = fmt.Errorf("%q is not a folder, and cannot be a revision: %w", name, err)
	}
	switch {
	case isFolder && err == nil:
		return fmt.Errorf("%s is both a folder and a git revision; write ./%[1]s or %[1]s^0", name)
	case isFolder:
		return v.inFolder(name, given)
	case err != nil:
		return err
	}
	v.label, v.export = name, export
	if !strings.HasPrefix(commit, name) {
		v.label = fmt.Sprintf("%s (%.10s)", name, commit)
	}
	return v.inCommit(ctx, repo, commit, given)
}

func holds(repo gittree.Repo) func(string) bool {
	return func(path string) bool {
		_, inside := repo.Relative(path)
		return inside
	}
}

// inFolder looks for each relative path in the folder first. What the folder lacks is taken as it was given.
func (v *version) inFolder(folder string, given tree.Options) error {
	within := func(path string) (string, bool) {
		if joined := filepath.Join(folder, path); path != "" && filepath.IsLocal(path) && exists(joined) {
			return joined, true
		}
		return path, false
	}
	v.label, v.home, v.options = folder, folder, tree.Options{}
	if dir, found := within(given.Dir); found {
		v.home = dir
	}
	v.options.Dir = v.home
	own := len(given.States) == 0
	for _, root := range given.States {
		path, found := within(root)
		v.options.States, own = append(v.options.States, path), own || found
	}
	for _, root := range given.Pillar {
		path, found := within(root)
		v.options.Pillar = append(v.options.Pillar, path)
		if !found && root != "" {
			v.notes = append(v.notes, fmt.Sprintf("The pillar of %s is %s, from outside that folder.", v.side, root))
		}
	}
	entries, err := os.ReadDir(folder)
	if v.absent = len(entries) == 0; !own && !v.absent {
		return fmt.Errorf("%s holds none of the --states folders; give them relative to it", folder)
	}
	return err
}

// inCommit copies the tree's parts out of a commit.
func (v *version) inCommit(ctx context.Context, repo gittree.Repo, commit string, given tree.Options) error {
	v.home, v.options = cmp.Or(given.Dir, "."), tree.Options{Dir: given.Dir}
	var names []string
	if dir, inside := repo.Relative(v.home); inside {
		v.options.Dir = filepath.Join(v.export, dir)
		for _, part := range treeParts {
			names = append(names, filepath.Join(dir, part))
		}
	}
	for _, path := range slices.Concat(given.States, given.Pillar) {
		if name, inside := repo.Relative(path); inside && path != "" {
			names = append(names, name, filepath.Join(filepath.Dir(name), tree.TopYAMLName))
		}
	}
	if err := repo.Export(ctx, commit, v.export, names); err != nil {
		return err
	}
	v.absent = len(given.States) > 0 || !slices.ContainsFunc(treeParts, func(part string) bool {
		return part != "pillar" && exists(filepath.Join(v.options.Dir, part))
	})
	for _, root := range given.States {
		path, err := v.partOfCommit(ctx, repo, root)
		if err != nil {
			return err
		}
		if path != "" {
			v.options.States, v.absent = append(v.options.States, path), v.absent && path == root
		}
	}
	for _, root := range given.Pillar {
		if root == "" {
			continue
		}
		path, err := v.partOfCommit(ctx, repo, root)
		if err != nil {
			return err
		}
		v.options.Pillar = append(v.options.Pillar, path)
	}
	if !v.absent && strings.HasPrefix(v.options.Dir, v.export) {
		return os.MkdirAll(v.options.Dir, 0o700)
	}
	return nil
}

// partOfCommit returns where the commit's version of a --states or --pillar path is, or "" if the path is yet to come.
// A path that git does not track stands for itself.
func (v *version) partOfCommit(ctx context.Context, repo gittree.Repo, path string) (string, error) {
	name, inside := repo.Relative(path)
	if copied := filepath.Join(v.export, name); inside && exists(copied) {
		return copied, nil
	}
	if inside {
		if tracked, err := repo.Tracks(ctx, name); err != nil || tracked || !exists(path) {
			v.notes = append(v.notes, fmt.Sprintf("%s does not exist at %s.", path, v.side))
			return "", err
		}
	}
	v.notes = append(v.notes, path+" is not in this git repository, so it is taken as it is on disk.")
	return path, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
