package render

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Each render has its own budget of steps, so renders that slsutil.renderer starts need one as well.
const (
	maxNestedDepth   = 16
	maxNestedRenders = 10_000
)

type nesting struct{ depth, renders int }

// functionTree implements funcs.Tree: the renderer's files, as the pure functions see them.
type functionTree struct{ r *Renderer }

func (t functionTree) Paths() ([]string, error) {
	files, err := t.r.allFiles()
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths, err
}

func (t functionTree) SLSNames() ([]string, error) { return t.r.slsNames() }

func (t functionTree) Text(url string) (string, error) {
	_, text, err := t.read(url)
	return text, err
}

func (t functionTree) read(url string) (tree.File, string, error) {
	name, ok := strings.CutPrefix(url, "salt://")
	if !ok {
		return tree.File{}, "", fmt.Errorf("%q is not a salt:// path", url)
	}
	file, err := t.r.files.File(strings.TrimSuffix(name, "?saltenv=base"))
	if err != nil {
		return file, "", err
	}
	text, err := t.r.cache.text(file)
	return file, text, err
}

func (t functionTree) Data(path string) (value.Value, error) {
	defer t.r.cache.Meter().Return()()
	file, err := t.r.files.File(path)
	if err != nil {
		return nil, err
	}
	source, err := Data(file, t.r.cache)
	if err != nil {
		return nil, err
	}
	return source.value(false)
}

func (t functionTree) Render(ctx context.Context, url, text, pipeline string, vars *value.Dict) (value.Value, error) {
	r := t.r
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
		if file, text, err = t.read(url); err != nil {
			return nil, err
		}
	} else if err := r.foreign.checkTemplate(text); err != nil {
		return nil, err
	}
	source, err := r.expand(ctx, file, text, pipeline, vars)
	if err != nil {
		if url == "" {
			// Without a position, it gets that of the call.
			class := diag.ClassOf(err)
			err = diag.Errorf(class.Kind, class.Subject, "%v", err)
		}
		return nil, err
	}
	return source.value(source.format == "yaml")
}
