package pymodule

import (
	"slices"
	"strings"
)

// Module is what can be told of one Python file from its text.
type Module struct {
	Origin    string   // what messages call the file
	Names     []string // that it may be loaded under
	Functions map[string]Function
	// Open says that it may have further functions: it makes names as it runs, or its text could not be followed.
	Open bool

	Calls  []Use // __salt__['module.function']
	States []Use // __states__['module.function']
	// Words has every quoted text and every name in the file. The key of a grain that it sets is likely among them.
	Words map[string]bool
}

// Function is one public function.
type Function struct {
	Line      int
	Signature *Signature // nil unless it is one plain def
}

// Use is a name at a line.
type Use struct {
	Name string
	Line int
}

// block is a statement whose body is being read.
type block struct {
	indent        int
	keyword, name string
}

// parser is the progress of Parse.
type parser struct {
	*Module
	blocks      []block
	decorated   bool
	aliases     map[string]string // __func_alias__
	virtualName string
	hasVirtual  bool
	keepsName   bool // __virtual__ may return something other than a quoted name or a refusal
}

// Parse reads the source of the file whose name, without .py, is given.
func Parse(name, origin, source string) *Module {
	statements, whole := split(strings.ReplaceAll(source, "\r\n", "\n"))
	p := &parser{
		Module:  &Module{Origin: origin, Functions: map[string]Function{}, Open: !whole, Words: map[string]bool{}},
		aliases: map[string]string{},
	}
	for _, s := range statements {
		for len(p.blocks) > 0 && p.blocks[len(p.blocks)-1].indent >= s.indent {
			p.blocks = p.blocks[:len(p.blocks)-1]
		}
		p.readUses(s)
		p.read(s)
	}
	// Salt heeds __virtualname__ only in a module that has __virtual__.
	if p.hasVirtual && p.virtualName != "" {
		name = p.virtualName
	}
	if len(p.Names) == 0 || p.keepsName || !p.hasVirtual {
		p.Names = append(p.Names, name)
	}
	public := map[string]Function{}
	for name, function := range p.Functions {
		if alias, renamed := p.aliases[name]; renamed {
			name = alias
		}
		public[name] = function
	}
	p.Functions, p.Names = public, slices.Compact(slices.Sorted(slices.Values(p.Names)))
	return p.Module
}

// within returns the outermost block that starts with one of the keywords, or nil.
func (p *parser) within(keywords ...string) *block {
	if at := slices.IndexFunc(p.blocks, func(b block) bool { return slices.Contains(keywords, b.keyword) }); at >= 0 {
		return &p.blocks[at]
	}
	return nil
}

func (p *parser) read(s statement) {
	if s.at(0).is("async") {
		s.tokens = s.tokens[1:]
	}
	first, scope, decorated := s.at(0), p.within("def", "class"), p.decorated
	p.decorated = first.is("@")
	switch {
	case first.is("def") && scope == nil:
		p.readDef(s, decorated)
	case first.isName() && s.at(1).is("=") && !s.at(2).is("=") && scope == nil:
		p.readAssignment(s)
	case scope != nil && scope.name == "__virtual__":
		p.readReturn(s)
	}
	const deepest = 100 // as in Python
	if s.at(len(s.tokens)-1).is(":") && len(p.blocks) < deepest {
		p.blocks = append(p.blocks, block{s.indent, first.text, s.at(1).text})
	}
}

func (p *parser) readDef(s statement, decorated bool) {
	name := s.at(1).text
	if name == "__virtual__" {
		p.hasVirtual = true
		p.readReturn(s)
	}
	var signature *Signature
	if !decorated && s.at(2).is("(") {
		signature = readSignature(s.tokens[3:])
	}
	p.define(name, Function{s.at(0).line, signature})
}

func (p *parser) define(name string, function Function) {
	if _, again := p.Functions[name]; again {
		function.Signature = nil
	}
	if !strings.HasPrefix(name, "_") {
		p.Functions[name] = function
	}
}

// readReturn reads a statement of __virtual__.
func (p *parser) readReturn(s statement) {
	at := slices.IndexFunc(s.tokens, func(t token) bool { return t.is("return") })
	if at < 0 {
		return
	}
	result := s.at(at + 1)
	if result.is("(") {
		result = s.at(at + 2)
	}
	switch {
	case result.quoted:
		p.Names = append(p.Names, result.text)
	case !result.is("False"):
		p.keepsName = true
	}
}

func (p *parser) readAssignment(s statement) {
	name, first := s.at(0).text, s.at(2)
	switch name {
	case "__virtualname__":
		if first.quoted {
			p.virtualName = first.text
		}
	case "__virtual_aliases__":
		for _, t := range s.tokens[2:] {
			if t.quoted {
				p.Names, p.keepsName = append(p.Names, t.text), true
			}
		}
	case "__func_alias__":
		p.Open = p.Open || !first.is("{")
		for _, pair := range commaSeparated(s.tokens[min(3, len(s.tokens)):]) {
			if pair.at(0).quoted && pair.at(1).is(":") && pair.at(2).quoted {
				p.aliases[pair.at(0).text] = pair.at(2).text
			} else {
				p.Open = true
			}
		}
	default:
		if p.mayBeFunction(s) {
			p.define(name, Function{Line: s.at(0).line})
		}
	}
}

// mayBeFunction reports whether an assignment may give another name to a function, or make one.
func (p *parser) mayBeFunction(s statement) bool {
	name, first := s.at(0).text, s.at(2)
	isLogger := slices.ContainsFunc(s.tokens, func(t token) bool { return t.is("getLogger") })
	return first.isName() && !slices.Contains([]string{"None", "True", "False"}, first.text) && name != strings.ToUpper(name) && !isLogger
}

func (p *parser) readUses(s statement) {
	for i, t := range s.tokens {
		p.Words[t.text] = true
		key := s.at(i + 2)
		indexed := s.at(i+1).is("[") && key.quoted && s.at(i+3).is("]") && !strings.ContainsAny(key.text, "{%")
		switch {
		case t.is("__salt__") && indexed:
			p.Calls = append(p.Calls, Use{key.text, t.line})
		case t.is("__states__") && indexed:
			p.States = append(p.States, Use{key.text, t.line})
		case t.is("globals") && s.at(i+3).is("["), t.is("globals") && s.at(i+4).is("update"),
			t.is("exec") && !s.at(i-1).is("."), t.is("setattr") && s.at(i+2).is("sys"):
			p.Open = true
		}
	}
}
