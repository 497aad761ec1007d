package jinja

import (
	"fmt"
	"math"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// loop is a running for tag, and the value of its loop variable.
type loop struct {
	node  *syntax.For
	home  *frame
	depth int
	// pull yields the items. The filter of "for x in xs if test" runs only when an item is needed,
	// so that it sees what the body did to earlier ones.
	pull  func() (value.Value, bool)
	ahead []value.Value

	index             int
	previous, current value.Value
	lastChanged       value.Value
}

func (f *frame) iterate(node *syntax.For, items value.Value, depth int) flow {
	f.line = node.Start()
	mark := f.reserveItems(items)
	defer f.meter.Rewind(mark)
	l := &loop{node: node, home: f, depth: depth, pull: py.Next(items), index: -1}
	if node.Filter != nil {
		l.pull = f.filtered(node, l.pull)
	}
	// Jinja runs the else part unless some iteration reached the end of the body, without break or continue.
	body, completed := f.child(), false
	for l.advance() {
		f.line = node.Start()
		f.Step()
		body.scope.clear()
		body.scope.set("loop", l)
		body.assign(node.Target, l.current)
		how := body.exec(node.Body)
		if how == broke {
			break
		}
		completed = completed || how == finished
	}
	if !completed && node.Else != nil {
		return f.child().exec(node.Else)
	}
	return finished
}

func (f *frame) filtered(node *syntax.For, pull func() (value.Value, bool)) func() (value.Value, bool) {
	test := f.child()
	return func() (item value.Value, ok bool) {
		// The filter can reach its own loop through a namespace, and so call itself.
		f.descend(f.file.Template, func() {
			for item, ok = pull(); ok; item, ok = pull() {
				f.line = node.Start()
				test.assign(node.Target, item)
				if test.truth(node.Filter) {
					return
				}
			}
		})
		return item, ok
	}
}

func (l *loop) advance() bool {
	var item value.Value
	ok := len(l.ahead) > 0
	if ok {
		item, l.ahead = l.ahead[0], l.ahead[1:]
	} else if item, ok = l.pull(); !ok {
		return false
	}
	l.previous, l.current = l.current, item
	l.index++
	return true
}

// lookAhead reads up to count coming items, and tells how many it holds.
func (l *loop) lookAhead(count int) int {
	for len(l.ahead) < count {
		item, ok := l.pull()
		if !ok {
			break
		}
		grows := len(l.ahead) == cap(l.ahead)
		l.ahead = append(l.ahead, item)
		if grows {
			l.home.meter.Value(value.Tuple(l.ahead), 0)
		}
		py.CheckItems(len(l.ahead))
	}
	return len(l.ahead)
}

func (l *loop) Length() int    { return l.index + 1 + l.lookAhead(math.MaxInt) }
func (*loop) TypeName() string { return "LoopContext" }
func (l *loop) Repr() string   { return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, l.Length()) }

func (l *loop) Attr(name string) (value.Value, bool) {
	switch name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "first":
		return l.index == 0, true
	case "last":
		return l.lookAhead(1) == 0, true
	case "length":
		return l.Length(), true
	case "revindex":
		return l.Length() - l.index, true
	case "revindex0":
		return l.Length() - l.index - 1, true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		return l.previous, l.index > 0
	case "nextitem":
		if l.lookAhead(1) > 0 {
			return l.ahead[0], true
		}
	case "cycle":
		return &py.Function{Name: name, Builtin: l.cycle}, true
	case "changed":
		return &py.Function{Name: name, Builtin: l.changed}, true
	}
	return nil, false
}

func (l *loop) cycle(c py.Call, _ value.Value) value.Value {
	var choices []value.Value
	c.Bind("*", &choices)
	if len(choices) == 0 {
		py.Raise("cycle: no items given")
	}
	return choices[l.index%len(choices)]
}

func (l *loop) changed(c py.Call, _ value.Value) value.Value {
	var values []value.Value
	c.Bind("*", &values)
	same := value.Equal(l.lastChanged, value.Tuple(values))
	l.lastChanged = value.Tuple(values)
	return !same
}

func (l *loop) invoke(_ *frame, args Args) (result value.Value) {
	if !l.node.Recursive {
		py.Raise("the loop must be marked 'recursive' to be called")
	}
	items, f := py.Call{Args: args, Name: "loop"}.One(), l.home.child()
	f.descend(f.file.Template, func() {
		result = f.capture(func() { f.iterate(l.node, items, l.depth+1) })
	})
	return result
}
