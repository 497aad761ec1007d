package modules_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/engine"
	"kmaster/minion/modules"
	"kmaster/minion/state"
	"kmaster/test/must"
)

func TestTraitsAreConsistent(t *testing.T) {
	subjects := map[string]state.Subject{}
	for name, definition := range modules.Catalog() {
		module, _, _ := strings.Cut(name, ".")
		own := definition.Subject
		if own == state.Manifest {
			own = state.Other
		}
		if subject, seen := subjects[module]; seen && subject != own {
			t.Errorf("%s has another Subject than the rest of its module", name)
		}
		subjects[module] = own
		for _, argument := range slices.AppendSeq(slices.Clone(definition.Essential), maps.Keys(definition.Roles)) {
			// The functions of a module may share their roles.
			if !anyTakes(module, argument) {
				t.Errorf("the traits of %s name %s, which is no argument", name, argument)
			}
		}
	}
}

func anyTakes(module, argument string) bool {
	for name, definition := range modules.Catalog() {
		if strings.HasPrefix(name, module+".") && arguments.Takes(definition.New(), argument) {
			return true
		}
	}
	return false
}

// knowsNames has the files that may test a name, each with the reason.
var knowsNames = map[string]string{
	"internal/api/wire/unmarked.go":           "it describes what the last release's minions report, which never changes",
	"internal/ui/cli/salt_hints.go":           "it answers a Salt command line that was typed by habit",
	"internal/salt/workflow/salt_function.go": "it runs on a master, which has no definitions of the functions of nodes",
}

// What the code needs to know of a function is in its traits, or it would miss the next function of the same sort.
func TestNoCodeOutsideTheModulesTestsANameOrReadsAnArgument(t *testing.T) {
	finder, source := newFinder(), os.DirFS("../..")
	check := func(name string, entry fs.DirEntry, err error) error {
		if name == "minion/modules" || err == nil && entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		code, err := fs.ReadFile(source, name)
		found := finder.find(t, name, string(code))
		if reason := knowsNames[name]; reason == "" && len(found) > 0 {
			t.Errorf("ask state.Instance for a trait instead:\n%s", strings.Join(found, "\n"))
		} else if reason != "" && len(found) == 0 {
			t.Errorf("%s tests no name; take it out of knowsNames", name)
		}
		return err
	}
	for _, folder := range []string{"cmd", "internal", "minion", "server"} {
		must.Succeed(t, fs.WalkDir(source, folder, check))
	}
}

func TestTheSearchFindsEachWayToTestAName(t *testing.T) {
	finder := newFinder()
	for code, want := range map[string]int{
		`_ = c.Module == "cmd"`:                               1,
		`_ = "recurse" != c.Function`:                         1,
		`_ = name == "file.managed"`:                          1,
		`switch c.Module { case "pkg", "nothing": }`:          1,
		`_ = []string{"file.append", "file.line"}`:            2,
		`_ = map[string]int{"pki.ca": 1}`:                     1,
		`_ = slices.Contains([]string{"git", "ini"}, module)`: 2,
		`_ = strings.HasPrefix(s.Function, "check.")`:         1,
		`_ = c.Args.Get("source")`:                            1,
		`_ = c.Args.Get("onlyif")`:                            1,
		`_ = scheme == "file"`:                                0,
		`_ = []string{"user", "group"}`:                       0,
		`declare("file.managed")`:                             0,
	} {
		if found := finder.find(t, "minion/x.go", "package x\nfunc f() {\n"+code+"\n}"); len(found) != want {
			t.Errorf("%s: found %q, want %d", code, found, want)
		}
	}
}

type finder struct {
	functions map[string]bool // such as file.managed
	// These are ordinary words too, and count only beside an expression that holds a name.
	modules map[string]bool // such as file
	parts   map[string]bool // of a function's name: managed, and file with its dot
	common  map[string]bool // the arguments that are the engine's to read
}

func newFinder() finder {
	f := finder{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{"cwd": true}} // guards take cwd from any state
	for name := range modules.Catalog() {
		module, function, _ := strings.Cut(name, ".")
		f.functions[name], f.modules[module], f.parts[module+"."], f.parts[function] = true, true, true, true
	}
	for _, argument := range arguments.Of(engine.CommonArguments().Arguments) {
		f.common[argument.Name] = true
	}
	return f
}

// find returns the places where a file tests a name, or reads an argument by its name.
func (f finder) find(t *testing.T, name, code string) (found []string) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, code, parser.SkipObjectResolution)
	must.Succeed(t, err)
	report := func(candidates []ast.Expr, bad func(text string) bool) {
		for _, candidate := range candidates {
			if text, ok := stringOf(candidate); ok && bad(text) {
				found = append(found, fmt.Sprintf("%s: %q", positions.Position(candidate.Pos()), text))
			}
		}
	}
	isFunction := func(text string) bool { return f.functions[text] }
	compared := func(candidates []ast.Expr, others ...ast.Expr) {
		report(candidates, func(text string) bool { return f.functions[text] || f.isPartBeside(text, others) })
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BinaryExpr:
			if node.Op == token.EQL || node.Op == token.NEQ {
				compared([]ast.Expr{node.X, node.Y}, node.X, node.Y)
			}
		case *ast.SwitchStmt:
			for _, clause := range node.Body.List {
				compared(clause.(*ast.CaseClause).List, node.Tag)
			}
		case *ast.CompositeLit:
			report(listed(node), isFunction)
		case *ast.CallExpr:
			switch called := types.ExprString(node.Fun); {
			case len(node.Args) == 0:
			case strings.HasPrefix(called, "strings.") || strings.HasPrefix(called, "slices."):
				compared(node.Args, node.Args...)
				if list, ok := node.Args[0].(*ast.CompositeLit); ok {
					report(listed(list), func(text string) bool { return f.isPartBeside(text, node.Args) })
				}
			case strings.HasSuffix(called, ".Args.Get") || strings.HasSuffix(called, ".Args.Has") || strings.HasSuffix(called, ".Args.Lookup"):
				report(node.Args, func(text string) bool { return path.Dir(name) != "minion/engine" || !f.common[text] })
			}
		}
		return true
	})
	return found
}

// isPartBeside reports whether a text is a part of a function's name, and one of the expressions is named for that part.
func (f finder) isPartBeside(text string, expressions []ast.Expr) bool {
	return slices.ContainsFunc(expressions, func(expression ast.Expr) bool {
		written := strings.TrimSuffix(strings.ToLower(types.ExprString(expression)), "name()")
		return f.modules[text] && strings.HasSuffix(written, "module") || f.parts[text] && strings.HasSuffix(written, "function")
	})
}

// listed returns the items of a list, or the keys of a map.
func listed(literal *ast.CompositeLit) []ast.Expr {
	items := slices.Clone(literal.Elts)
	for i, item := range items {
		if pair, ok := item.(*ast.KeyValueExpr); ok {
			items[i] = pair.Key
		}
	}
	return items
}

func stringOf(expression ast.Expr) (string, bool) {
	literal, ok := expression.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return "", false
	}
	text, err := strconv.Unquote(literal.Value)
	return text, err == nil
}
