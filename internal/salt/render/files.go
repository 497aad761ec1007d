package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Each render has its own budget of steps, so renders that slsutil.renderer starts need one as well.
const (
	maxNestedDepth   = 16
	maxNestedRenders = 10_000
)

type nesting struct{ depth, renders int }

// treeFunctions are those that read the tree.
func (r *Renderer) treeFunctions() map[string]function {
	return map[string]function{
		"cp.list_master":      listing(r.filePaths),
		"cp.list_master_dirs": listing(r.folderPaths),
		"cp.list_states":      listing(r.slsNames),
		"slsutil.file_exists": existence(r.filePaths),
		"slsutil.dir_exists":  existence(r.folderPaths),
		"slsutil.path_exists": existence(r.allPaths),
		"slsutil.findup":      r.findUp,
		"slsutil.renderer":    r.renderNested,
		"cp.get_file_str":     r.fileText,
		"defaults.get":        r.defaultsGet,
	}
}

func (r *Renderer) filePaths() ([]string, error) {
	files, err := r.allFiles()
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths, err
}

func (r *Renderer) folderPaths() ([]string, error) {
	files, err := r.allFiles()
	folders := map[string]bool{}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders)), err
}

func (r *Renderer) allPaths() ([]string, error) {
	files, err := r.filePaths()
	if err != nil {
		return nil, err
	}
	folders, err := r.folderPaths()
	return append(files, folders...), err
}

func listing(list func() ([]string, error)) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		var saltenv, prefix string
		if err := errors.Join(args.Unpack("saltenv?", &saltenv, "prefix?", &prefix), onlyBase(saltenv)); err != nil {
			return nil, err
		}
		names, err := list()
		prefix = strings.Trim(prefix, "/")
		return value.Strings(slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })), err
	}
}

func existence(list func() ([]string, error)) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		var name, saltenv string
		if err := errors.Join(args.Unpack("path", &name, "saltenv?", &saltenv), onlyBase(saltenv)); err != nil {
			return nil, err
		}
		names, err := list()
		return slices.Contains(names, name), err
	}
}

func (r *Renderer) findUp(_ context.Context, args jinja.Args) (value.Value, error) {
	var start, saltenv string
	var wanted value.Value
	if err := errors.Join(args.Unpack("startpath?", &start, "filenames", &wanted, "saltenv?", &saltenv), onlyBase(saltenv)); err != nil {
		return nil, err
	}
	names, ok := value.AsSequence(wanted)
	if !ok {
		names = []value.Value{wanted}
	}
	paths, err := r.allPaths()
	if err != nil {
		return nil, err
	}
	if start = path.Clean(start); start != "." && !slices.Contains(paths, start) {
		return nil, fmt.Errorf("the tree has no %q to start from", start)
	}
	for dir := start; ; dir = path.Dir(dir) {
		for _, name := range names {
			r.cache.Meter().Check()
			if found := path.Join(dir, value.Str(name)); slices.Contains(paths, found) {
				return found, nil
			}
		}
		if dir == "." {
			return nil, fmt.Errorf("%s is not in %q or above it", value.Repr(wanted), start)
		}
	}
}

func (r *Renderer) fileText(_ context.Context, args jinja.Args) (value.Value, error) {
	var url, saltenv string
	if err := errors.Join(args.Unpack("path", &url, "saltenv?", &saltenv), onlyBase(saltenv)); err != nil {
		return nil, err
	}
	file, err := r.treeFile(url)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // Salt's answer, which templates test for
	}
	if err != nil {
		return nil, err
	}
	text, err := r.cache.text(file)
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

func (r *Renderer) defaultsGet(_ context.Context, args jinja.Args) (value.Value, error) {
	var key string
	fallback := value.Value("")
	if err := args.Unpack("key", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	defer r.cache.Meter().Return()()
	formula, key, _ := strings.Cut(key, ":")
	var defaults value.Value
	for _, name := range []string{"/defaults.yaml", "/defaults.json"} {
		file, err := r.files.File(formula + name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		source, err := Data(file, r.cache)
		if err != nil {
			return nil, err
		}
		if defaults, err = source.value(false); err != nil {
			return nil, err
		}
		break
	}
	if key == "" {
		return defaults, nil
	}
	return lookupOr(defaults, key, ":", fallback), nil
}

// value returns the source's data for a template to keep.
func (s *Source) value(ordered bool) (value.Value, error) {
	if s.format == "" {
		return s.Text, nil
	}
	node, err := s.Parse(codec.ParseOptions{Ordered: ordered})
	if node.Value == nil {
		return value.NewDict(), err
	}
	return s.Meter().Copy(node.Value), err
}

func (r *Renderer) renderNested(ctx context.Context, args jinja.Args) (value.Value, error) {
	var url, text string
	var vars *value.Dict
	pipeline := defaultPipeline
	if err := args.Unpack("path?", &url, "string?", &text, "default_renderer?", &pipeline, "**", &vars); err != nil {
		return nil, err
	}
	if (url == "") == (text == "") {
		return nil, errors.New("give either path or string")
	}
	defer r.cache.Meter().Return()()
	r.nested.depth++
	defer func() { r.nested.depth-- }()
	r.nested.renders++
	if r.nested.depth > maxNestedDepth || r.nested.renders > maxNestedRenders {
		return nil, fmt.Errorf("past the limit of %d nested renders, %d deep", maxNestedRenders, maxNestedDepth)
	}
	file := tree.File{Origin: "the string given to slsutil.renderer"}
	if url != "" {
		var err error
		if file, err = r.treeFile(url); err != nil {
			return nil, err
		}
		if text, err = r.cache.text(file); err != nil {
			return nil, err
		}
	}
	source, err := r.expand(ctx, file, text, pipeline, vars)
	if err != nil {
		if url == "" {
			// Without a position, it gets that of the call.
			class := diag.ClassOf(err)
			err = diag.Errorf(class.Kind, class.Subject, "%s", err.Error())
		}
		return nil, err
	}
	return source.value(source.format == "yaml")
}
