package jinja

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"

	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// Branch is a part of a template that a render may pass by: the body of a condition, a loop or a macro.
type Branch struct {
	Line int
	// Key is equal for branches with the same code under the same condition, on whichever lines they are.
	Key   BranchKey
	Inner []Branch

	first syntax.Stmt
}

// BranchKey identifies the code of a branch.
type BranchKey [sha256.Size]byte

// Branches returns the outermost branches of the template.
func (t *Template) Branches() []Branch { return branchesIn(t.tree.Body) }

// Key is equal for templates with the same code and text, however their tags are laid out.
func (t *Template) Key() BranchKey { return keyOf(t.tree.Body) }

// Ran returns, for each origin that was rendered, the keys of the branches that ran. No render may be under way.
func (c *Coverage) Ran() map[string]map[BranchKey]bool {
	ran, seen := map[string]map[BranchKey]bool{}, map[*Template]bool{}
	var add func(keys map[BranchKey]bool, branches []Branch)
	add = func(keys map[BranchKey]bool, branches []Branch) {
		for _, b := range branches {
			if _, entered := c.entered.Load(b.first); entered {
				keys[b.Key] = true
				add(keys, b.Inner)
			}
		}
	}
	for _, kept := range c.entered.Range {
		if t := kept.(*Template); !seen[t] {
			seen[t] = true
			if ran[t.origin] == nil {
				ran[t.origin] = map[BranchKey]bool{}
			}
			add(ran[t.origin], t.Branches())
		}
	}
	return ran
}

func branchesIn(body []syntax.Stmt) []Branch {
	var found []Branch
	add := func(condition any, body []syntax.Stmt) {
		if len(body) > 0 {
			found = append(found, Branch{body[0].Start(), keyOf(condition, body), branchesIn(body), body[0]})
		}
	}
	for _, statement := range body {
		switch node := statement.(type) {
		case *syntax.If:
			var tests BranchKey // a branch depends on those before it too
			for _, branch := range node.Branches {
				tests = keyOf(tests, branch.Test)
				add(tests, branch.Body)
			}
		case *syntax.For:
			add([]syntax.Expr{node.Target, node.Items, node.Filter}, node.Body)
			add(nil, node.Else)
		case *syntax.Macro:
			add([]any{node.Name, node.Parameters, node.Defaults}, node.Body)
		case *syntax.CallBlock:
			add(node.Call, node.Caller.Body)
		case *syntax.Block:
			add(node.Name, node.Body)
		case *syntax.Capture:
			found = append(found, branchesIn(node.Body)...)
		case *syntax.With:
			found = append(found, branchesIn(node.Body)...)
		case *syntax.Autoescape:
			found = append(found, branchesIn(node.Body)...)
		}
	}
	return found
}

func keyOf(parts ...any) BranchKey {
	sum := sha256.New()
	writeCode(sum, reflect.ValueOf(parts))
	return BranchKey(sum.Sum(nil))
}

// writeCode writes a part of the syntax tree without its line numbers.
func writeCode(w io.Writer, v reflect.Value) {
	switch {
	case !v.IsValid():
		fmt.Fprint(w, "nil")
	case v.Type() == reflect.TypeFor[syntax.Line]():
	case v.Type() == reflect.TypeFor[syntax.Const]():
		fmt.Fprint(w, value.Repr(v.Interface().(syntax.Const).Value))
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		writeCode(w, v.Elem())
	case v.Kind() == reflect.Struct:
		fmt.Fprint(w, v.Type().Name(), "{")
		for i := range v.NumField() {
			writeCode(w, v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		fmt.Fprint(w, v.Len(), "[")
		for i := range v.Len() {
			writeCode(w, v.Index(i))
		}
	default:
		fmt.Fprintf(w, "%#v", v)
	}
	fmt.Fprint(w, ";")
}
