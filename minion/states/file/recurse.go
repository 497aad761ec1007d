package file

import (
	"context"
	"path"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/report"
	"kmaster/internal/sls"
	"kmaster/internal/tree"
	"kmaster/internal/value"
	"kmaster/minion/files"
	"kmaster/minion/host"
	"kmaster/minion/source"
	"kmaster/minion/state"
)

type recurse struct {
	Name    string   `arg:"name" doc:"The folder's absolute path."`
	Sources []string `arg:"source,required" doc:"A salt:// folder, or a list of which the first that exists is used."`
	source.Template
	files.Ownership
	DirMode     state.Mode `arg:"dir_mode" doc:"The mode of the folders."`
	FileMode    state.Mode `arg:"file_mode" doc:"The mode of the files, or keep for the source's."`
	Include     patterns   `arg:"include_pat" doc:"Copy only these paths: globs, or regular expressions after E@."`
	MaxDepth    *int       `arg:"maxdepth" doc:"How many levels of folders to copy; 0 is only the top one's files."`
	Replace     bool       `arg:"replace" doc:"False leaves the content of existing files alone."`
	ShowChanges bool       `arg:"show_changes,show_diff" doc:"False hides the diffs."`
	Backup      archival   `arg:"backup" doc:"minion keeps each replaced version in the minion's data folder."`
	MakeDirs    bool       `arg:"makedirs" doc:"Has no effect: missing parents are always created."`
	KeepLinks   bool       `arg:"keep_symlinks" doc:"Only adds a note: a tree holds what its links lead to, and that is copied."`
	cleaning
}

func newRecurse() state.Function { return &recurse{Replace: true, ShowChanges: true} }

// member is one file to copy.
type member struct {
	file   tree.File
	target string
}

func (r *recurse) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	root, err := files.Absolute("name", r.Name)
	if err != nil {
		return state.Plan{}, err
	}
	members, ignored, err := r.members(env, root)
	if err != nil {
		return state.Plan{}, err
	}
	if len(ignored) > 0 {
		env.Note("What git ignores in the source is not copied, such as %s", path.Join(root, ignored[0]))
	}
	owner, err := r.Resolve(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if r.KeepLinks {
		env.Note("Any links in the source are copied as files, despite keep_symlinks")
	}
	changes := report.Changes{}
	folder := &directory{DirMode: r.DirMode, MakeDirs: true, AllowSymlink: true}
	ensured := map[string]bool{}
	var ensure func(dir string) error
	ensure = func(dir string) error {
		if ensured[dir] {
			return nil
		}
		if dir != root {
			if err := ensure(path.Dir(dir)); err != nil {
				return err
			}
		}
		ensured[dir] = true
		_, err := folder.ensure(env, dir, owner, changes)
		return err
	}
	if err := ensure(root); err != nil {
		return state.Plan{}, err
	}
	folder.Force = r.Clean
	targets := make([]string, len(members))
	for i, m := range members {
		targets[i] = m.target
		if err := ensure(path.Dir(m.target)); err != nil {
			return state.Plan{}, err
		}
		if err := r.copy(ctx, env, m, owner, changes); err != nil {
			return state.Plan{}, err
		}
	}
	for _, relative := range ignored { // the source has them, so clean must not take them for strays
		targets = append(targets, path.Join(root, relative))
	}
	return planned(root, changes, r.clean(env, root, targets, changes))
}

func (r *recurse) copy(ctx context.Context, env *state.Env, m member, owner files.Owner, all report.Changes) error {
	spec := files.Spec{Path: m.target, Owner: owner, Mode: r.FileMode, HideDiff: !r.ShowChanges}
	if r.FileMode.Keep {
		spec.Mode = files.Mode(m.file.Mode)
	}
	if info, err := env.Host.Lstat(m.target); err == nil && info.IsDir() && r.Clean {
		if err := env.Host.Propose(host.Remove{Path: m.target}); err != nil {
			return err
		}
	}
	if _, err := env.Host.Stat(m.target); err == nil && !r.Replace {
		return setBelow(env, m.target, true, owner, spec.Mode, all)
	}
	found, err := r.Render(ctx, env, source.FromTree(m.file), value.NewDict("name", m.target, "user", orNone(r.User), "group", orNone(r.Group)))
	if err != nil {
		return err
	}
	plan, err := (&destination{Backup: r.Backup}).write(ctx, env, spec, found)
	if len(plan.Changes) > 0 {
		all[m.target] = plan.Changes
	}
	return err
}

// members lists the files of the first source that exists, less those that the patterns leave out, and the relative paths
// of those that git ignores.
func (r *recurse) members(env *state.Env, root string) (members []member, ignored []string, err error) {
	for _, url := range r.Sources {
		dir, err := source.TreePath(url)
		if err != nil {
			return nil, nil, err
		}
		if dir == "." {
			dir = ""
		}
		all, err := env.Renderer.Files().Under(dir)
		if err != nil {
			return nil, nil, err
		}
		if len(all) == 0 {
			continue
		}
		for _, file := range all {
			relative := strings.TrimPrefix(file.Path, dir+"/")
			switch wanted, err := r.wants(relative); {
			case err != nil:
				return nil, nil, err
			case wanted && file.Withheld != nil:
				return nil, nil, file.Withheld
			case wanted:
				members = append(members, member{file, path.Join(root, relative)})
			}
		}
		ignored, err = r.ignoredIn(env.Renderer.Files(), dir)
		return members, ignored, err
	}
	return nil, nil, state.Invalid("source", "%w", diag.Errorf(diag.MissingSource, "", "the tree has no folder %s", strings.Join(r.Sources, " or ")))
}

// ignoredIn refuses a file that git ignores if include_pat asks for it.
func (r *recurse) ignoredIn(all tree.Files, dir string) (ignored []string, err error) {
	for _, name := range tree.Ignored(all) {
		relative, below := strings.CutPrefix(name, dir+"/")
		if !below && dir != "" {
			continue
		}
		switch wanted, err := r.wants(relative); {
		case err != nil:
			return nil, err
		case wanted && len(r.Include) > 0:
			return nil, tree.IgnoredError(name)
		case wanted:
			ignored = append(ignored, relative)
		}
	}
	return ignored, nil
}

func (r *recurse) wants(relative string) (bool, error) {
	if r.MaxDepth != nil && strings.Count(relative, "/") > *r.MaxDepth {
		return false, nil
	}
	if excluded, err := r.Exclude.match(relative); excluded || err != nil || len(r.Include) == 0 {
		return !excluded, err
	}
	return r.Include.match(relative)
}

// recursedPaths lists the files that another state writes, if it is a file.recurse.
func recursedPaths(env *state.Env, chunk *sls.Chunk) ([]string, error) {
	if chunk.Function != "recurse" {
		return nil, nil
	}
	var other recurse
	if _, err := state.Decode(&other, chunk.Args); err != nil {
		return nil, err
	}
	members, _, err := other.members(env, path.Clean(chunk.Name))
	paths := make([]string, len(members))
	for i, m := range members {
		paths[i] = m.target
	}
	return paths, err
}
