package file

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type recurse struct {
	Name    string   `arg:"name" doc:"The folder's absolute path."`
	Sources []string `arg:"source,required" doc:"A salt:// folder, or a list of which the first that exists is used."`
	source.Template
	files.Ownership
	DirMode        state.Mode  `arg:"dir_mode" doc:"The mode of the folders."`
	FileMode       state.Mode  `arg:"file_mode" doc:"The mode of the files, or keep for the source's."`
	Include        patterns    `arg:"include_pat" doc:"Copy only these paths: globs, or regular expressions after E@."`
	MaxDepth       *int        `arg:"maxdepth" doc:"How many levels of folders to copy; 0 is only the top one's files."`
	Replace        bool        `arg:"replace" doc:"False leaves the content of existing files alone."`
	FollowSymlinks bool        `arg:"follow_symlinks" doc:"False replaces a link where a file goes, instead of writing to where it leads."`
	Mode           value.Value `arg:"mode" doc:"Is refused: give file_mode and dir_mode."`
	IncludeEmpty   bool        `arg:"include_empty" doc:"Create the source's empty folders too."`
	KeepLinks      bool        `arg:"keep_symlinks" doc:"Copy the source's links as links, and not what they lead to."`
	ForceLinks     bool        `arg:"force_symlinks" doc:"With keep_symlinks, remove whatever else is where a link goes."`
	writing
	cleaning
}

func newRecurse() state.Function {
	return &recurse{Replace: true, FollowSymlinks: true, writing: newWriting()}
}

// member is one file to copy.
type member struct {
	file   tree.File
	target string
}

func (r *recurse) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	root, err := files.Path(ctx, env, "name", r.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if r.Mode != nil {
		return state.Plan{}, arguments.Invalid("mode", "file.recurse does not take it; give file_mode and dir_mode")
	}
	selected, err := r.members(env, root)
	if err != nil {
		return state.Plan{}, err
	}
	if len(selected.ignored) > 0 {
		env.Note("What git ignores in the source is not copied, such as %s", path.Join(root, selected.ignored[0]))
	}
	owner, err := r.Resolve(ctx, env)
	if err != nil {
		return state.Plan{}, err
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
	unsure := ""
	for _, m := range selected.files {
		if err := ensure(path.Dir(m.target)); err != nil {
			return state.Plan{}, err
		}
		why, err := r.copy(ctx, env, m, owner, changes)
		if err != nil {
			return state.Plan{}, err
		}
		unsure = cmp.Or(unsure, why)
	}
	for _, relative := range selected.folders {
		if err := ensure(path.Join(root, relative)); err != nil {
			return state.Plan{}, err
		}
	}
	for _, relative := range slices.Sorted(maps.Keys(selected.links)) {
		name := path.Join(root, relative)
		err = ensure(path.Dir(name))
		if err == nil {
			err = r.link(ctx, env, name, selected.links[relative], changes)
		}
		if err != nil {
			return state.Plan{}, err
		}
	}
	plan, err := planned(root, changes, r.clean(ctx, env, root, selected.paths(root), changes))
	plan.Unsure = unsure
	return plan, err
}

func (r *recurse) copy(ctx context.Context, env *state.Env, m member, owner files.Owner, all report.Changes) (unsure string, err error) {
	spec := files.Spec{Path: m.target, Owner: owner, Mode: r.FileMode, HideDiff: !r.ShowChanges, NoFollow: !r.FollowSymlinks}
	if r.FileMode.Keep {
		spec.Mode = files.Mode(m.file.Mode)
	}
	if info, err := env.Host.Lstat(m.target); err == nil && info.IsDir() && r.Clean && r.Replace {
		if err := env.Host.Propose(host.Remove{Path: m.target}); err != nil {
			return "", err
		}
	}
	switch info, err := env.Host.Stat(m.target); {
	case err == nil && !r.Replace && !info.IsDir():
		return "", setBelow(env, m.target, r.FollowSymlinks, owner, spec.Mode, all)
	case host.IsMissing(err) && !r.Create:
		return env.MayCreate(m.target), nil
	}
	env.EarlierSecretReads = env.Renderer.SecretReads()
	found, err := r.Render(ctx, env, source.FromTree(m.file), templateVars(m.target, r.Ownership, r.FileMode))
	if err == nil {
		found, err = r.encoded(env, found, r.Enabled())
	}
	if err != nil {
		return "", err
	}
	plan, err := (&destination{writing: r.writing}).write(ctx, env, spec, found)
	if len(plan.Changes) > 0 {
		all[m.target] = plan.Changes
	}
	return "", err
}

// members selects from the first source that exists, less what the patterns leave out.
func (r *recurse) members(env *state.Env, root string) (selection, error) {
	for _, url := range r.Sources {
		dir, err := source.TreePath(url)
		if err != nil {
			return selection{}, err
		}
		if dir == "." {
			dir = ""
		}
		all, err := env.Renderer.Files().Under(dir)
		var outline tree.Outline
		if err == nil && (r.KeepLinks || r.IncludeEmpty) {
			outline, err = tree.OutlineOf(env.Renderer.Files(), dir)
		}
		if err != nil {
			return selection{}, err
		}
		if len(all)+len(outline.Links)+len(outline.EmptyFolders) == 0 {
			continue
		}
		s, err := r.outlined(outline, dir, all)
		if err != nil {
			return s, err
		}
		for _, file := range all {
			relative := strings.TrimPrefix(file.Path, dir+"/")
			switch wanted, err := r.wants(relative); {
			case err != nil:
				return s, err
			case !wanted || s.isLinked(relative):
			case file.Withheld != nil:
				return s, file.Withheld
			default:
				s.files = append(s.files, member{file, path.Join(root, relative)})
			}
		}
		s.ignored, err = r.ignoredIn(env.Renderer.Files(), dir)
		return s, err
	}
	return selection{}, arguments.Invalid("source", "%w", diag.Errorf(diag.MissingSource, "", "the tree has no folder %s", strings.Join(r.Sources, " or ")))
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
func recursedPaths(env *state.Env, chunk *sls.Chunk, root string) ([]string, error) {
	if chunk.Function != "recurse" {
		return nil, nil
	}
	var other recurse
	if _, err := arguments.Decode(&other, chunk.Args); err != nil {
		return nil, err
	}
	selected, err := other.members(env, root)
	return selected.paths(root), err
}

// KeepsText implements state.TextKeeper.
func (r *recurse) KeepsText() bool { return !r.Replace }
