package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// loadSteps is what loading a file counts for, as it may read a disk.
const loadSteps = 100

// module is an imported template.
type module struct {
	name   string
	top    *scope
	output *Output
}

func (*module) TypeName() string               { return "TemplateModule" }
func (m *module) Repr() string                 { return "<TemplateModule '" + m.name + "'>" }
func (m *module) Str() string                  { return m.output.Text }
func (*module) Truth() bool                    { return true }
func (m *module) Equal(other value.Value) bool { return other == m }

func (m *module) Attr(name string) (value.Value, bool) {
	if b := m.top.find(name); b != nil && !b.imported && !strings.HasPrefix(name, "_") {
		return b.value, true
	}
	return nil, false
}

func (f *frame) load(name value.Value) (*File, error) {
	text := py.Call{Name: "the name of a template"}.Text(name)
	f.steps += loadSteps
	mark := f.reserveItems(name)
	defer f.meter.Rewind(mark)
	file, err := File{}, fs.ErrNotExist
	if f.env.Load != nil {
		file, err = f.env.Load(text, *f.file)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load template '%s': %w", name, err)
	}
	return &file, nil
}

func (f *frame) newModule(file *File, outer *scope) *module {
	var out buffer
	top := f.run(file, outer, &out)
	f.trackScope(top)
	return &module{file.Name, top, out.finish(f.meter)}
}

// sharedModule runs a file without context, once in a render.
func (f *frame) sharedModule(file *File) *module {
	m := f.modules[file.Name]
	if m == nil {
		m = f.newModule(file, &scope{fixed: file.Vars})
		if f.modules == nil {
			f.modules = map[string]*module{}
		}
		f.modules[file.Name] = m
	}
	return m
}

func (f *frame) importModule(node *syntax.Import) {
	var m *module
	file := py.Must(f.load(f.eval(node.File)))
	if node.WithContext {
		m = f.newModule(file, f.scope.snapshot())
	} else {
		m = f.sharedModule(file)
	}
	switch {
	case node.Filter != nil:
		f.scope.set(node.Target, f.applyFilter(node.Filter, m))
	case node.Target != "":
		f.scope.bind(binding{node.Target, m, true})
	}
	for _, alias := range node.Names {
		v, ok := m.Attr(alias.Name)
		if !ok {
			v = &py.Undefined{Hint: fmt.Sprintf("the template '%s' (imported at %s) does not export '%s'", m.name, f.pos(), alias.Name)}
		}
		f.scope.bind(binding{alias.Target, v, true})
	}
}

func (f *frame) include(node *syntax.Include) {
	file, err := f.loadFirst(f.eval(node.File))
	if node.IgnoreMissing && errors.Is(err, fs.ErrNotExist) {
		return
	}
	py.Check(err)
	if node.WithContext {
		f.run(file, f.scope, f.out)
		return
	}
	output := f.sharedModule(file).output
	f.write(output.Text, span{inner: output})
}

// loadFirst loads the file of that name, or the first that exists of a list.
func (f *frame) loadFirst(names value.Value) (*File, error) {
	list, ok := value.AsSequence(names)
	if !ok {
		return f.load(names)
	}
	for _, name := range list {
		if py.IsUndefined(name) {
			continue
		}
		if file, err := f.load(name); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return nil, fmt.Errorf("cannot load any of the templates %s: %w", value.Repr(names), fs.ErrNotExist)
}
