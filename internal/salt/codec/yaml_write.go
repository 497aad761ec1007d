package codec

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

const (
	yamlWidth     = 80
	yamlIndent    = 2
	maxYAMLIndent = 9
	// maxSimpleKey is the longest key that is written without a question mark.
	maxSimpleKey = 128
)

// YAMLOptions are the arguments of Salt's safe_dump.
type YAMLOptions struct {
	// Flow writes collections in brackets, rather than as indented blocks.
	Flow bool
	// FlowLeaves does so only for collections that hold nothing but scalars. It is default_flow_style=None.
	FlowLeaves bool
	// SortKeys sorts ordered mappings too, as Salt's yaml serializer does.
	SortKeys bool
	// Start opens the document with three dashes.
	Start bool
	// ASCII escapes all other characters.
	ASCII bool
	// Indent is the number of spaces for each level, from 2 to 9. Long lines are folded past Width, or never if it is negative.
	Indent, Width int
}

// YAML is Salt's safe_dump, which is PyYAML on libyaml. The text ends in a newline.
// Plain mappings are sorted by key, a collection that occurs twice gets an anchor, and what is not data is NULL.
func YAML(v value.Value, options YAMLOptions) (text string, err error) {
	defer value.CatchLimit(&err)
	e := emitter{YAMLOptions: options, anchors: map[any]*writtenAnchor{}, indent: -1, spaced: true, indenting: true}
	if e.Indent < yamlIndent || e.Indent > maxYAMLIndent {
		e.Indent = yamlIndent
	}
	if e.Width < 0 {
		e.Width = math.MaxInt
	} else if e.Width <= 2*e.Indent {
		e.Width = yamlWidth
	}
	if e.Start {
		e.mark("---", true)
	}
	e.findAnchors(v)
	e.node(v, place{})
	e.indent = 0
	e.newline()
	return e.out.String(), nil
}

type writtenAnchor struct {
	name    string
	written bool
}

type emitter struct {
	YAMLOptions
	out     strings.Builder
	walk    value.Walk
	anchors map[any]*writtenAnchor
	named   int

	column, indent, flowLevel int
	// spaced tells that the last character is white space, and indenting that the line holds only indentation so far.
	spaced, indenting bool
}

// place tells what a node is part of.
type place struct{ inMapping, simpleKey bool }

// identityOf returns what makes a collection the same object, or nil.
func identityOf(v value.Value) any {
	switch v := v.(type) {
	case *value.List, *value.Dict:
		return v
	case value.Tuple:
		if len(v) > 0 {
			return &v[0]
		}
	}
	return nil
}

// children returns the items of a sequence, or the keys and values of a mapping in turn.
func (e *emitter) children(v value.Value) (items []value.Value, isCollection bool) {
	dict, ok := v.(*value.Dict)
	if !ok {
		return value.AsSequence(v)
	}
	pairs := dict.Pairs()
	if dict.Len() > 0 && (e.SortKeys || !dict.Ordered) && sortPairs(pairs) != nil {
		pairs = dict.Pairs()
	}
	for _, pair := range pairs {
		key, item := splitPair(pair)
		items = append(items, key, item)
	}
	return items, true
}

func (e *emitter) findAnchors(v value.Value) {
	id := identityOf(v)
	if id == nil {
		return
	}
	if seen := e.anchors[id]; seen != nil {
		if seen.name == "" {
			e.named++
			seen.name = fmt.Sprintf("id%03d", e.named)
		}
		return
	}
	e.anchors[id] = &writtenAnchor{}
	items, _ := e.children(v)
	e.walk.Enter(len(items))
	defer e.walk.Leave()
	for _, item := range items {
		e.findAnchors(item)
	}
}

func (e *emitter) put(text string) {
	value.CheckText(e.out.Len() + len(text))
	e.out.WriteString(text)
	e.column += utf8.RuneCountInString(text)
}

// mark writes punctuation, after a space if it needs one.
func (e *emitter) mark(text string, needsSpace bool) {
	if needsSpace && !e.spaced {
		e.put(" ")
	}
	e.put(text)
	e.spaced, e.indenting = false, false
}

// blockMark writes punctuation that counts as indentation, so that a collection can start on the same line.
func (e *emitter) blockMark(text string) {
	e.newline()
	e.mark(text, true)
	e.indenting = true
}

// newline moves to the current indentation, on a new line unless this one is still empty.
func (e *emitter) newline() {
	indent := max(e.indent, 0)
	if !e.indenting || e.column > indent || e.column == indent && !e.spaced {
		e.put("\n")
		e.column = 0
	}
	e.put(strings.Repeat(" ", indent-e.column))
	e.spaced, e.indenting = true, true
}

func (e *emitter) node(v value.Value, where place) {
	if a := e.anchors[identityOf(v)]; a != nil && a.name != "" {
		if a.written {
			e.mark("*"+a.name, true)
			if where.simpleKey {
				e.put(" ")
			}
			return
		}
		a.written = true
		e.mark("&"+a.name, true)
	}
	defer func(outer int) { e.indent = outer }(e.indent)
	items, isCollection := e.children(v)
	_, isMapping := v.(*value.Dict)
	switch {
	case !isCollection:
		e.indent = max(e.indent, 0) + e.Indent
		e.scalar(v, where.simpleKey)
	case e.Flow || e.flowLevel > 0 || len(items) == 0 || e.FlowLeaves && allScalars(items):
		e.indent = max(e.indent, 0) + e.Indent
		e.flowCollection(items, isMapping)
	default:
		if e.indent < 0 {
			e.indent = 0
		} else if isMapping || !where.inMapping || e.indenting {
			e.indent += e.Indent
		}
		e.blockCollection(items, isMapping)
	}
}

func allScalars(items []value.Value) bool {
	for _, item := range items {
		switch item.(type) {
		case *value.Dict, *value.List, value.Tuple:
			return false
		}
	}
	return true
}

func (e *emitter) flowCollection(items []value.Value, isMapping bool) {
	opener, closer, step := "[", "]", 1
	if isMapping {
		opener, closer, step = "{", "}", 2
	}
	e.mark(opener, true)
	e.spaced = true
	e.flowLevel++
	for i := 0; i < len(items); i += step {
		if i > 0 {
			e.mark(",", false)
		}
		e.foldIfLong()
		switch {
		case !isMapping:
			e.node(items[i], place{})
		case e.isSimpleKey(items[i]):
			e.simpleEntry(items[i], items[i+1])
		default:
			e.mark("?", true)
			e.node(items[i], place{inMapping: true})
			e.foldIfLong()
			e.mark(":", true)
			e.node(items[i+1], place{inMapping: true})
		}
	}
	e.flowLevel--
	e.mark(closer, false)
}

func (e *emitter) foldIfLong() {
	if e.column > e.Width {
		e.newline()
	}
}

func (e *emitter) blockCollection(items []value.Value, isMapping bool) {
	if !isMapping {
		for _, item := range items {
			e.blockMark("-")
			e.node(item, place{})
		}
		return
	}
	for i := 0; i < len(items); i += 2 {
		if e.isSimpleKey(items[i]) {
			e.newline()
			e.simpleEntry(items[i], items[i+1])
			continue
		}
		e.blockMark("?")
		e.node(items[i], place{inMapping: true})
		e.blockMark(":")
		e.node(items[i+1], place{inMapping: true})
	}
}

func (e *emitter) simpleEntry(key, v value.Value) {
	e.node(key, place{inMapping: true, simpleKey: true})
	e.mark(":", false)
	e.node(v, place{inMapping: true})
}

func (e *emitter) isSimpleKey(key value.Value) bool {
	if tuple, ok := key.(value.Tuple); ok {
		return len(tuple) == 0 || e.anchors[identityOf(tuple)].written
	}
	text, _ := value.AsString(key)
	return len(text) <= maxSimpleKey && !strings.ContainsFunc(text, isBreak)
}

// YAMLLiteral returns how YAML writes None, a boolean or a number.
func YAMLLiteral(v value.Value) (string, bool) {
	f, ok := v.(float64)
	if !ok {
		return jsonLiteral(v)
	}
	text := value.Repr(f)
	switch {
	case math.IsNaN(f):
		return ".nan", true
	case math.IsInf(f, 0):
		return strings.Replace(text, "inf", ".inf", 1), true
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1), true
	}
	return text, true
}
