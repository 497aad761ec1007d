package file

import (
	"context"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type globFunc struct {
	Pattern value.Value `arg:"path,required"`
}

func (f *globFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	pattern, err := expandHome(ctx, env, value.Str(f.Pattern))
	if err != nil {
		return nil, err
	}
	return anyPathMatches(env.Host.View(), "/", strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' })), nil
}

// anyPathMatches reports whether a path below dir matches the globs, one for each element.
func anyPathMatches(view host.View, dir string, globs []string) bool {
	if len(globs) == 0 {
		_, err := view.Lstat(dir)
		return err == nil
	}
	if !fnmatch.IsPattern(globs[0]) {
		return anyPathMatches(view, path.Join(dir, globs[0]), globs[1:])
	}
	names, _ := view.ReadDir(dir) // what cannot be listed holds no match
	return slices.ContainsFunc(names, func(name string) bool {
		return (name[0] != '.' || globs[0][0] == '.') && fnmatch.Match(globs[0], name) && anyPathMatches(view, path.Join(dir, name), globs[1:])
	})
}
