package file

import (
	"context"
	"errors"
	"path"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// patterns is globs, or regular expressions after E@, for paths relative to a state's folder.
type patterns []func(relative string) (bool, error)

func (p *patterns) UnmarshalValue(v value.Value) error {
	texts, err := arguments.Scalars(v)
	for _, text := range texts {
		expression, isRegexp := strings.CutPrefix(text, "E@")
		if !isRegexp {
			if text != "" {
				*p = append(*p, func(relative string) (bool, error) { return fnmatch.Match(text, relative), nil })
			}
			continue
		}
		compiled, err := re.Compile(expression, 0)
		if err != nil {
			return err
		}
		*p = append(*p, func(relative string) (bool, error) {
			match, err := compiled.Search(relative)
			return match != nil, err
		})
	}
	return err
}

func (p patterns) match(relative string) (bool, error) {
	for _, matches := range p {
		if matched, err := matches(relative); matched || err != nil {
			return matched, err
		}
	}
	return false, nil
}

// cleaning is the arguments that remove what a folder should not hold.
type cleaning struct {
	Clean   bool     `arg:"clean" doc:"Remove what neither this state nor a file state that it requires manages."`
	Exclude patterns `arg:"exclude_pat" doc:"Paths to leave alone: globs, or regular expressions after E@."`
}

// clean proposes to remove everything below root but the wanted paths, the excluded ones, and the folders above them.
func (c *cleaning) clean(ctx context.Context, env *state.Env, root string, wanted []string, changes report.Changes) error {
	if !c.Clean {
		return nil
	}
	if resolved, err := env.Host.Resolve(root); err != nil || resolved == "/" {
		return errors.Join(err, arguments.Invalid("clean", "refusing to clean /"))
	}
	kept, whole := map[string]bool{}, map[string]bool{}
	keep := func(name string) {
		for ; len(name) > len(root) && !kept[name]; name = path.Dir(name) {
			kept[name] = true
		}
	}
	for _, name := range wanted {
		keep(name)
	}
	for required := range env.Required {
		// The folder itself, or one above it, would keep everything; only a recurse into it has files to keep.
		if name, err := files.Path(ctx, env, "name", required.Name); err == nil && required.Module == "file" {
			whole[name] = name != root
			keep(name)
			kept, err := recursedPaths(env, required, name)
			if err != nil {
				return err
			}
			for _, name := range kept {
				keep(name)
			}
		}
	}
	var present []string
	err := files.Walk(env.Host.View, root, func(name string, _ host.Info, _ int) error {
		present = append(present, name)
		excluded, err := c.Exclude.match(strings.TrimPrefix(name, root+"/"))
		whole[name] = whole[name] || excluded || whole[path.Dir(name)]
		if whole[name] {
			keep(name)
		}
		return err
	})
	var removed []string
	for _, name := range present {
		if parent := path.Dir(name); err == nil && !kept[name] && (parent == root || kept[parent]) {
			removed = append(removed, name)
			err = env.Host.Propose(host.Remove{Path: name})
		}
	}
	if len(removed) > 0 {
		changes["removed"] = removed
	}
	return err
}
