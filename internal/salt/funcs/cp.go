package funcs

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

func cpFunctions() []Definition {
	return []Definition{
		{Name: "cp.list_master", Summary: "Lists the tree's files.", Effect: Pure, New: Defaults(treeListing{list: Tree.Paths})},
		{Name: "cp.list_master_dirs", Summary: "Lists the tree's folders.", Effect: Pure, New: Defaults(treeListing{list: folderPaths})},
		{Name: "cp.list_states", Summary: "Lists the tree's SLS names.", Effect: Pure, New: Defaults(treeListing{list: Tree.SLSNames}), Order: "saltenv"},
		{Name: "cp.get_file_str", Summary: "Returns the text of a file of the tree.", Effect: Pure, New: Defaults(fileText{})},
	}
}

type treeListing struct {
	SaltEnv string `arg:"saltenv"`
	Prefix  string `arg:"prefix"`

	list func(Tree) ([]string, error)
}

func (l *treeListing) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	if err := onlyBase(l.SaltEnv); err != nil {
		return nil, err
	}
	names, err := l.list(env.Tree)
	prefix := strings.Trim(l.Prefix, "/")
	return value.Strings(slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })), err
}

func folderPaths(tree Tree) ([]string, error) {
	files, err := tree.Paths()
	folders := map[string]bool{}
	for _, file := range files {
		for dir := path.Dir(file); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders)), err
}

type fileText struct {
	URL     string `arg:"path,required"`
	SaltEnv string `arg:"saltenv"`
}

func (f *fileText) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	if err := onlyBase(f.SaltEnv); err != nil {
		return nil, err
	}
	text, err := env.Tree.Text(f.URL)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // Salt's answer, which templates test for
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}
