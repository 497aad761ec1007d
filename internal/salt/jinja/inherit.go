package jinja

import (
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// templateChain is one run of a template together with those it extends. It is the value of self.
type templateChain struct {
	// top holds the variables set at the top level.
	top *scope
	// files has the child first.
	files []*File
}

// run renders a file, and the files it extends, into out. It returns the variables they set.
func (r *render) run(file *File, outer *scope, out *buffer) *scope {
	p := &templateChain{top: &scope{parent: outer}, files: []*File{file}}
	for {
		f := &frame{render: r, file: p.files[len(p.files)-1], chain: p, scope: p.top, out: out}
		r.descend(f.file.Template, func() { f.exec(f.file.Template.tree.Body) })
		if extended := f.muted; !extended {
			return p.top
		}
	}
}

func (f *frame) extend(node *syntax.Extends) {
	switch {
	case f.scope != f.chain.top:
		py.Raise("extends must be at the top level of a template")
	case f.muted:
		py.Raise("a template can extend only one other")
	case len(f.chain.files) >= maxDepth:
		py.RaiseLimit("extends is past the depth limit of %d", maxDepth)
	}
	f.chain.files, f.muted = append(f.chain.files, py.Must(f.load(f.eval(node.File)))), true
}

// blockRef is the version of a block in the file at the given level of a page.
type blockRef struct {
	chain *templateChain
	name  string
	level int
	scope *scope
}

// find returns the first version of a block at the given level or above.
func (p *templateChain) find(name string, level int, s *scope) (*blockRef, bool) {
	for ; level < len(p.files); level++ {
		if p.files[level].Template.tree.Blocks[name] != nil {
			return &blockRef{p, name, level, s}, true
		}
	}
	return nil, false
}

func (*templateChain) TypeName() string { return "TemplateReference" }
func (*templateChain) Repr() string     { return "<TemplateReference>" }

func (p *templateChain) Attr(name string) (value.Value, bool) { return p.find(name, 0, p.top) }

func (f *frame) block(node *syntax.Block) {
	if f.muted {
		return
	}
	s := f.chain.top
	if node.Scoped {
		s = f.scope
	}
	ref, _ := f.chain.find(node.Name, 0, s)
	ref.render(f)
}

func (*blockRef) TypeName() string { return "BlockReference" }
func (b *blockRef) Repr() string   { return "<block '" + b.name + "'>" }

func (b *blockRef) Attr(name string) (value.Value, bool) {
	parent, ok := b.chain.find(b.name, b.level+1, b.scope)
	return parent, ok && name == "super"
}

func (b *blockRef) render(into *frame) {
	f := into.child()
	f.file, f.chain, f.scope.parent = b.chain.files[b.level], b.chain, b.scope
	node := f.file.Template.tree.Blocks[b.name]
	if node.Required {
		py.Raise("required block '%s' not found", b.name)
	}
	f.scope.set("super", py.Attr(b, "super"))
	f.descend(f.file.Template, func() { f.exec(node.Body) })
}

func (b *blockRef) invoke(caller *frame, args Args) value.Value {
	py.Call{Args: args, Name: b.name}.Bind()
	f := caller.child()
	return f.capture(func() { b.render(f) })
}
