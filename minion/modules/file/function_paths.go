package file

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// expandHome replaces the ~ at the start of a function's path. As in Python, that of a user who does not exist stays.
func expandHome(ctx context.Context, env *hostfunc.Env, name string) (string, error) {
	if !strings.HasPrefix(name, "~") {
		return name, nil
	}
	expanded, err := files.Path(ctx, &state.Env{Host: &host.Draft{View: env.Host.View()}}, "path", name)
	if host.IsMissing(err) {
		return name, nil
	}
	return expanded, err
}

// scalarPath is the argument of a function that takes a path alone, which may also be a number.
type scalarPath struct {
	Path value.Value `arg:"path,required"`
}

func (s scalarPath) expanded(ctx context.Context, env *hostfunc.Env) (string, error) {
	name, err := arguments.Scalar(s.Path)
	if err != nil {
		return "", err
	}
	return expandHome(ctx, env, name)
}

// textPath is the first argument of the other functions that read a path.
type textPath struct {
	Path string `arg:"path,required"`
}

// text returns the text of the file.
func (t textPath) text(ctx context.Context, env *hostfunc.Env) (string, error) {
	name, err := expandHome(ctx, env, t.Path)
	if err != nil {
		return "", err
	}
	return env.Host.View().ReadFile(name)
}

// absolutePath is expandHome for a function that reports paths, and so must not guess which folder one is in.
func absolutePath(ctx context.Context, env *hostfunc.Env, name string) (string, error) {
	name, err := expandHome(ctx, env, name)
	if err == nil {
		_, err = files.Absolute("path", name)
	}
	return name, err
}

// matchingPaths yields the paths that match a glob, in order.
func matchingPaths(view host.View, pattern string) iter.Seq[string] {
	return func(yield func(string) bool) {
		matchBelow(view, "/", strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' }), yield)
	}
}

// matchBelow has one glob for each element below dir. It reports false once yield has.
func matchBelow(view host.View, dir string, globs []string, yield func(string) bool) bool {
	if len(globs) == 0 {
		_, err := view.Lstat(dir)
		return err != nil || yield(dir)
	}
	if !fnmatch.IsPattern(globs[0]) {
		return matchBelow(view, path.Join(dir, globs[0]), globs[1:], yield)
	}
	names, _ := view.ReadDir(dir) // what cannot be listed holds no match
	return !slices.ContainsFunc(names, func(name string) bool {
		return (name[0] != '.' || globs[0][0] == '.') && fnmatch.Match(globs[0], name) && !matchBelow(view, path.Join(dir, name), globs[1:], yield)
	})
}

// descend visits what is below a folder, whose entries have the given depth, and follows no link. What vanishes meanwhile is left out.
func descend(ctx context.Context, view host.View, dir string, depth int, visit func(name string, info host.Info, depth int) (deeper bool, err error)) error {
	names, err := view.ReadDir(dir)
	if err != nil && !host.IsMissing(err) {
		return err
	}
	for _, name := range names {
		name = path.Join(dir, name)
		deeper := false
		info, err := view.Lstat(name)
		if err == nil {
			deeper, err = visit(name, info, depth)
		}
		if err == nil && deeper && info.IsDir() {
			err = descend(ctx, view, name, depth+1, visit)
		}
		if err != nil && !host.IsMissing(err) {
			return err
		}
	}
	return context.Cause(ctx)
}

// followed describes what a link leads to, or the link itself if that is nothing.
func followed(view host.View, name string, info host.Info) host.Info {
	if !info.IsLink() {
		return info
	}
	if target, err := view.Stat(name); err == nil {
		return target
	}
	return info
}
