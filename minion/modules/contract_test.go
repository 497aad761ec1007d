package modules_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kmaster/minion/modules"
)

// declaredState matches a function where an SLS names it: before its arguments, or as the whole state.
var declaredState = regexp.MustCompile(`(?m)(\w+\.\w+)(?::|[,}]|$)`)

// declaration is what one function, variable or constant of a package's tests has in it.
type declaration struct {
	texts  []string // its string literals
	uses   []string // the names in it
	checks bool     // it holds states to the contract: through statetest, against pki's master, or as rows of the lab
}

func (d *declaration) read(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(node.Value); err == nil {
			d.texts = append(d.texts, text)
		}
	case *ast.Ident:
		d.uses = append(d.uses, node.Name)
		d.checks = d.checks || node.Name == "Converges" || node.Name == "Edits" || node.Name == "row"
	case *ast.StarExpr:
		name, _ := node.X.(*ast.Ident)
		d.checks = d.checks || name != nil && name.Name == "master"
	}
	return true
}

func declarationsIn(t *testing.T, files []string) map[string]*declaration {
	all := map[string]*declaration{}
	add := func(name *ast.Ident, node ast.Node) {
		if all[name.Name] == nil { // methods of different types may share a name
			all[name.Name] = &declaration{}
		}
		ast.Inspect(node, all[name.Name].read)
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				add(node.Name, node)
			case *ast.ValueSpec:
				add(node.Names[0], node)
			default:
				return true
			}
			return false
		})
	}
	return all
}

// heldToContract returns the state functions in the SLS texts of those tests and tables that check the contract,
// by themselves or through the helpers that they use. The files are of one package.
func heldToContract(t *testing.T, files []string) map[string]bool {
	all, held := declarationsIn(t, files), map[string]bool{}
	for _, start := range all {
		reached := []*declaration{start}
		for i := 0; i < len(reached); i++ {
			for _, name := range reached[i].uses {
				if used := all[name]; used != nil && !slices.Contains(reached, used) {
					reached = append(reached, used)
				}
			}
		}
		if !slices.ContainsFunc(reached, func(d *declaration) bool { return d.checks }) {
			continue
		}
		for _, d := range reached {
			for _, match := range declaredState.FindAllStringSubmatch(strings.Join(d.texts, "\n"), -1) {
				held[match[1]] = true
			}
		}
	}
	return held
}

func TestEveryFunctionIsHeldToTheContract(t *testing.T) {
	folders, _ := filepath.Glob("*") // the patterns are well formed
	lab, _ := filepath.Glob("../../test/lab/states_*_test.go")
	held := heldToContract(t, lab)
	programs, _ := filepath.Glob("../../test/lab/modules/*_test.go")
	maps.Copy(held, heldToContract(t, programs))
	for _, folder := range folders {
		files, _ := filepath.Glob(filepath.Join(folder, "*_test.go"))
		maps.Copy(held, heldToContract(t, files))
	}
	for name := range modules.Catalog() {
		if _, isCheck := checking[name]; !held[name] && !isCheck && converging[name] == "" {
			t.Errorf("%s has no case of the contract; add one that calls Converges, or a row of the lab", name)
		}
	}
}

func TestNeitherACommentNorAnotherTestHoldsAFunctionToTheContract(t *testing.T) {
	name := filepath.Join(t.TempDir(), "a_test.go")
	const source = `package a
const sls = "x: {a.held: []}"
func check(text string) { New(text).Converges() }
func TestHeld() { check(sls) /* x: {a.comment: []} */; Log("a.prose is not here") }
func TestOther() { New("x: {a.refused: []}").Refuses("") }`
	if err := os.WriteFile(name, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := heldToContract(t, []string{name}); !maps.Equal(got, map[string]bool{"a.held": true}) {
		t.Errorf("got %v", got)
	}
}
