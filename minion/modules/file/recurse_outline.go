package file

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/tree"
	"kmaster/minion/state"
)

// selection is what a file.recurse takes from its source. Folders, links and ignored files are relative to it.
type selection struct {
	files   []member
	folders []string          // for include_empty
	links   map[string]string // for keep_symlinks
	ignored []string          // by git
}

// paths lists what clean must keep: also what git ignores, since the source has it.
func (s selection) paths(root string) []string {
	var paths []string
	for _, m := range s.files {
		paths = append(paths, m.target)
	}
	for _, relative := range slices.AppendSeq(slices.Concat(s.folders, s.ignored), maps.Keys(s.links)) {
		paths = append(paths, path.Join(root, relative))
	}
	return paths
}

// isLinked reports whether a path is one of the links, or lies behind one.
func (s selection) isLinked(relative string) bool {
	for ; len(s.links) > 0 && relative != "."; relative = path.Dir(relative) {
		if s.links[relative] != "" {
			return true
		}
	}
	return false
}

// outlined selects the links and the folders of the source at dir, whose files are given.
func (r *recurse) outlined(outline tree.Outline, dir string, all []tree.File) (selection, error) {
	s := selection{links: map[string]string{}}
	if r.KeepLinks {
		for _, name := range slices.Sorted(maps.Keys(outline.Links)) {
			relative := strings.TrimPrefix(name, dir+"/")
			if wanted, err := r.wants(relative); err != nil {
				return s, err
			} else if wanted && !s.isLinked(relative) {
				s.links[relative] = outline.Links[name]
			}
		}
	}
	if !r.IncludeEmpty {
		return s, nil
	}
	// A folder is also empty if the patterns leave out all its files.
	leaves, folders := slices.Clone(outline.EmptyFolders), map[string]bool{}
	for _, file := range all {
		leaves = append(leaves, path.Dir(file.Path))
	}
	for _, name := range leaves {
		for ; name != dir && name != "."; name = path.Dir(name) {
			folders[strings.TrimPrefix(name, dir+"/")] = true
		}
	}
	for _, relative := range slices.Sorted(maps.Keys(folders)) {
		if wanted, err := r.wants(relative); err != nil {
			return s, err
		} else if wanted && !s.isLinked(relative) {
			s.folders = append(s.folders, relative)
		}
	}
	return s, nil
}

func (r *recurse) link(ctx context.Context, env *state.Env, name, target string, all report.Changes) error {
	if info, err := env.Host.Lstat(name); err == nil && !info.IsLink() && !r.ForceLinks {
		return arguments.Invalid("keep_symlinks", "%s is %s, where the source has a link; set force_symlinks: True to replace it", name, kindOf(info))
	}
	plan, err := (&symlink{Name: name, Target: target, Ownership: r.Ownership, obstacle: obstacle{Force: r.ForceLinks}}).Plan(ctx, env)
	if len(plan.Changes) > 0 {
		all[name] = plan.Changes
	}
	return err
}
