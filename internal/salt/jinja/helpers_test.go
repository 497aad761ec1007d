package jinja_test

import (
	"context"
	"io/fs"
	"path"
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// files is a tree of templates, of which "main" is rendered.
type files map[string]string

func (tree files) load(name string, _ jinja.File) (jinja.File, error) {
	source, ok := tree[name]
	if !ok {
		return jinja.File{}, fs.ErrNotExist
	}
	template, err := jinja.Parse(name, source)
	return jinja.File{Template: template, Name: name, Vars: value.NewDict("tpldir", path.Dir(name))}, err
}

func (tree files) renderFile(ctx context.Context, name string, globals *value.Dict) (jinja.Output, error) {
	main, err := tree.load(name, jinja.File{})
	if err != nil {
		return jinja.Output{}, err
	}
	loadYAML := func(text string) (value.Value, error) { return codec.LoadYAML("", []byte(text)) }
	return jinja.Env{Globals: globals, Load: tree.load, LoadYAML: loadYAML}.Render(ctx, main)
}

func render(t *testing.T, source string, globals ...value.Value) (string, error) {
	out, err := files{"main": source}.renderFile(t.Context(), "main", value.NewDict(globals...))
	return out.Text, err
}

// functions is an object like salt, whose members are reached as a['b.c'] and as a.b.c.
type functions struct {
	prefix string
	table  map[string]*jinja.Func
}

func (*functions) TypeName() string { return "functions" }
func (*functions) Repr() string     { return "<functions>" }

func (f *functions) Contains(name string) (bool, error) { return f.table[name] != nil, nil }

func (f *functions) Member(name string) (value.Value, bool, error) {
	if f.prefix == "" && !strings.Contains(name, ".") {
		return &functions{name + ".", f.table}, true, nil
	}
	function, ok := f.table[f.prefix+name]
	return function, ok, nil
}

func lookups(globals *value.Dict) *functions {
	salt := &functions{table: map[string]*jinja.Func{}}
	for _, store := range []string{"pillar", "grains"} {
		salt.table[store+".get"] = &jinja.Func{Name: store + ".get", Call: func(_ context.Context, args jinja.Args) (value.Value, error) {
			key, fallback := "", value.Value("")
			err := args.Unpack("key", &key, "default?", &fallback)
			if found, ok := value.Traverse(globals.Get(store), key, ":"); ok {
				return found, err
			}
			return fallback, err
		}}
	}
	return salt
}
