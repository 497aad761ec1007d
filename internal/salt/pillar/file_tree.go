package pillar

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// fileTree reads Salt's file_tree layout, in which a folder is a mapping and a file is a value.
type fileTree struct {
	top.FileTree
	groups target.Groups
	r      *render.Renderer
}

// folders returns those that a node gets, in the order in which they are merged.
func (f fileTree) folders(matches func(*target.Expr) (bool, error), withHost bool) (folders []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(f.groups)) {
		folder := path.Join(f.Root, "nodegroups", name)
		if files, err := f.r.Files().Under(folder); err != nil {
			return nil, err
		} else if len(files) == 0 {
			continue
		}
		expr, err := target.Matcher{Name: "nodegroup"}.Parse(name, f.groups)
		if err == nil && expr.NeedsPillar() {
			err = diag.At(f.Pos, "the nodegroup %s selects by the pillar, so it cannot have a folder in pillar_file_tree", name)
		}
		if err != nil {
			return nil, err
		}
		if selected, err := matches(expr); err != nil {
			return nil, err
		} else if selected {
			folders = append(folders, folder)
		}
	}
	if id := f.r.Node().ID(); withHost && id != "" && id != "." && id != ".." && !strings.Contains(id, "/") {
		folders = append(folders, path.Join(f.Root, "hosts", id))
	}
	return folders, nil
}

// read calls found with the path and the value of each file in a folder.
func (f fileTree) read(ctx context.Context, folder string, found func(file tree.File, keys []string, v value.Value)) error {
	files, err := f.r.Files().Under(folder)
	if err != nil {
		return err
	}
	for _, file := range files {
		name := strings.TrimPrefix(file.Path, folder+"/")
		v, err := f.valueOf(ctx, file, name)
		if err != nil {
			return err
		}
		found(file, strings.Split(name, "/"), v)
	}
	return ctx.Err()
}

func (f fileTree) valueOf(ctx context.Context, file tree.File, name string) (v value.Value, err error) {
	pos, meter := diag.Pos{File: file.Origin}, budget.From(ctx)
	meter.At(pos)
	if file.Size > tree.MaxSourceSize {
		return nil, diag.At(pos, "the file is past the limit of %d MiB for a value of the pillar", tree.MaxSourceSize>>20).Of(diag.PastLimit, "")
	}
	meter.Spend(int(file.Size))
	data, err := file.Read()
	if err != nil {
		return nil, err
	}
	text := string(data)
	if v = text; f.Template {
		if v, err = f.r.Nested(ctx, file, f.Renderer); err != nil {
			return nil, err
		}
	}
	// Salt matches a file at the top as ./name.
	keeps := slices.ContainsFunc(f.KeepNewline, func(glob string) bool { return fnmatch.Match(glob, name) || fnmatch.Match(glob, "./"+name) })
	if whole, isText := v.(string); isText && !keeps && strings.HasSuffix(text, "\n") {
		v = strings.TrimSuffix(whole, "\n")
	}
	for _, own := range value.Texts(v) {
		if why := pgpFault(own, f.Template && render.NamesGPG(text, f.Renderer)); why != "" {
			return nil, diag.At(pos, "%s", strings.Replace(why, "start the file with `#!jinja|yaml|gpg`", "set `template: true` and start the file with `#!gpg`", 1))
		}
	}
	return v, nil
}

// addFileTree merges a node's folders over its pillar.
func (c *compiler) addFileTree(ctx context.Context, pillar *value.Dict, settings top.Settings) error {
	if settings.Pillar.FileTree == nil {
		return nil
	}
	f, node, meter := fileTree{*settings.Pillar.FileTree, settings.Groups, c.r}, c.r.Node(), budget.From(ctx)
	if all, err := c.r.Files().Under(f.Root); err != nil {
		return err
	} else if len(all) == 0 {
		return diag.At(f.Pos, "pillar_file_tree: the pillar has no files in the folder %q", f.Root)
	}
	folders, err := f.folders(func(expr *target.Expr) (bool, error) {
		return expr.Match(target.Node{ID: node.ID(), Grains: node.Grains})
	}, true)
	if err != nil {
		return err
	}
	own := value.NewDict()
	for _, folder := range folders {
		err := f.read(ctx, folder, func(file tree.File, keys []string, v value.Value) {
			for _, s := range secretsOf(nil, nil, v) {
				c.inFileTree[s.text] = diag.Pos{File: file.Origin, Line: 1}
			}
			for _, key := range slices.Backward(keys) {
				v = value.NewDict(key, v)
			}
			merge(meter, own, v.(*value.Dict), false)
		})
		if err != nil {
			return err
		}
	}
	merge(meter, pillar, own, c.mergeLists)
	return nil
}

// fileTree allows the secrets in the folders that a node gets whatever it reports.
func (s *partialRender) fileTree(ctx context.Context, t *tree.Tree, cache *render.Cache) {
	settings, err := top.ReadSettings(t, cache)
	if err != nil || settings.Pillar.FileTree == nil {
		return
	}
	f := fileTree{*settings.Pillar.FileTree, settings.Groups, s.r}
	folders, _ := f.folders(func(expr *target.Expr) (bool, error) { // whatever fails allows no secret
		matches, grain, err := s.r.Decide(expr, s.unknowns)
		return matches && grain == "", err
	}, s.unknowns.Of(s.r.Node().ID()) == "")
	for _, folder := range folders {
		_ = f.read(ctx, folder, func(_ tree.File, _ []string, v value.Value) {
			for _, found := range secretsOf(nil, nil, v) {
				s.add(found)
			}
		})
	}
}
