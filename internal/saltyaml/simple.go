package saltyaml

import (
	"strings"

	"kmaster/internal/value"
)

const (
	maxSimpleDepth = 32
	maxSimpleKey   = 512 // YAML allows 1,024
)

// simpleReader reads the YAML that most SLS files are made of, several times faster than the full parser: ASCII
// mappings and lists whose scalars and flow collections fit on a line, without escapes, anchors or tags.
// It reports no errors. At anything else, valid or not, it gives up and leaves the whole text to the full parser.
type simpleReader struct {
	builder
	unread string // the lines after the current one
	rest   string // of the current line
	line   int
	indent int    // the column of the current key or dash; -1 at the end of the text
	open   []Node // the children so far of the collections that are being read
}

func parseSimple(text string, opts Options) (Node, bool) {
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' {
			return Node{}, false
		}
	}
	r := simpleReader{builder: builder{Options: opts}, unread: text}
	r.nextLine()
	node, ok := r.block(0)
	return node, ok && r.indent < 0
}

func (r *simpleReader) nextLine() {
	for r.unread != "" {
		r.rest, r.unread, _ = strings.Cut(r.unread, "\n")
		r.line++
		if r.indent = r.skipSpaces(); r.rest != "" && r.rest[0] != '#' {
			return
		}
	}
	r.rest, r.indent = "", -1
}

func (r *simpleReader) skipSpaces() (count int) {
	for count < len(r.rest) && r.rest[count] == ' ' {
		count++
	}
	r.rest = r.rest[count:]
	return count
}

// endLine moves to the next line if no more than a comment is left of this one.
func (r *simpleReader) endLine() bool {
	if spaces := r.skipSpaces(); r.rest != "" && (spaces == 0 || r.rest[0] != '#') {
		return false
	}
	r.nextLine()
	return true
}

func (r *simpleReader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *simpleReader) atItem() bool { return strings.HasPrefix(r.rest, "- ") }

// block reads the list or mapping that starts here. A line that no block claims is left over, and so refused.
func (r *simpleReader) block(depth int) (Node, bool) {
	line, indent, first, isList := r.line, r.indent, len(r.open), r.atItem()
	if indent < 0 || depth > maxSimpleDepth {
		return Node{}, false
	}
	read := (*simpleReader).blockEntry
	if isList {
		read = (*simpleReader).blockItem
	}
	for r.indent == indent && r.atItem() == isList {
		child, ok := read(r, depth)
		if !ok {
			return Node{}, false
		}
		r.open = append(r.open, child)
	}
	return r.collect(first, line, isList)
}

func (r *simpleReader) blockItem(depth int) (Node, bool) {
	r.take("-")
	r.indent += 1 + r.skipSpaces()
	start := r.rest
	_, isEntry := r.key(false)
	if r.rest = start; isEntry || r.atItem() {
		return r.block(depth + 1)
	}
	item, ok := r.inline(depth+1, false)
	return item, ok && r.endLine()
}

func (r *simpleReader) blockEntry(depth int) (entry Node, ok bool) {
	line, indent := r.line, r.indent
	key, ok := r.key(false)
	switch {
	case !ok:
	case !r.endLine():
		entry, ok = r.inline(depth+1, false)
		ok = ok && r.endLine()
	case r.indent > indent, r.indent == indent && r.atItem():
		entry, ok = r.block(depth + 1)
	}
	entry.Key, entry.Line = key.value(), line
	return entry, ok
}

// inline reads a scalar or a flow collection.
func (r *simpleReader) inline(depth int, inFlow bool) (Node, bool) {
	switch {
	case depth > maxSimpleDepth:
		return Node{}, false
	case r.take("["):
		return r.flow(depth, "]")
	case r.take("{"):
		return r.flow(depth, "}")
	}
	word, ok := r.word(inFlow)
	return Node{Value: word.value(), Line: r.line}, ok
}

func (r *simpleReader) flow(depth int, closing string) (Node, bool) {
	first, isList := len(r.open), closing == "]"
	for r.skipSpaces(); !r.take(closing); r.skipSpaces() {
		if len(r.open) > first && !r.take(",") {
			return Node{}, false
		}
		r.skipSpaces()
		key, keyed := word{}, true
		if !isList {
			key, keyed = r.key(true)
			r.skipSpaces()
		}
		child, ok := r.inline(depth+1, true)
		if !keyed || !ok {
			return Node{}, false
		}
		child.Key = key.value()
		r.open = append(r.open, child)
	}
	return r.collect(first, r.line, isList)
}

// collect makes a collection of the children from first on.
func (r *simpleReader) collect(first, line int, isList bool) (Node, bool) {
	children := append([]Node{}, r.open[first:]...)
	r.open = r.open[:first]
	if !isList {
		node, err := r.dict(line, children)
		return node, err == nil
	}
	items := make([]value.Value, len(children))
	for i := range children {
		items[i] = children[i].Value
	}
	return Node{Value: value.NewList(items...), Line: line, Children: children}, true
}

// word is a scalar as it is written.
type word struct {
	text   string
	quoted bool
}

func (w word) value() value.Value {
	if w.quoted {
		return w.text
	}
	return Scalar(w.text)
}

func (r *simpleReader) key(inFlow bool) (word, bool) {
	key, ok := r.word(inFlow)
	return key, ok && len(key.text) <= maxSimpleKey && r.take(":") && (r.rest == "" || r.rest[0] == ' ')
}

func (r *simpleReader) word(inFlow bool) (_ word, ok bool) {
	if r.rest == "" {
		return word{}, false
	}
	if quote := r.rest[:1]; r.take(`'`) || r.take(`"`) {
		var text string
		text, r.rest, ok = strings.Cut(r.rest, quote)
		return word{text, true}, ok && (quote == `'` || !strings.Contains(text, `\`))
	}
	if strings.IndexByte("-?:,[]{}#&*!|>%@`=<", r.rest[0]) >= 0 || strings.HasPrefix(r.rest, "...") {
		return word{}, false
	}
	text := strings.TrimRight(r.rest[:plainLength(r.rest, inFlow)], " ")
	r.rest = r.rest[len(text):]
	return word{text: text}, true
}

// plainLength finds the end of a scalar without quotes. In a flow it stops at every sign that may mean something.
func plainLength(text string, inFlow bool) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case ':':
			if inFlow || i+1 == len(text) || text[i+1] == ' ' {
				return i
			}
		case '#':
			if text[i-1] == ' ' {
				return i
			}
		case ',', '[', ']', '{', '}', '?':
			if inFlow {
				return i
			}
		}
	}
	return len(text)
}
