package store

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestEveryEntryHasARowAndIsDrawn(t *testing.T) {
	drawing, seen := strings.ReplaceAll(string(must.Get(os.ReadFile("doc.go"))), "*", ""), map[string]bool{}
	for _, e := range Entries() {
		spec := e.Spec()
		if spec.Name == "" || spec.Purpose == "" || seen[spec.Name] || spec.encoding != nil && spec.Version == 0 {
			t.Errorf("entry %d has the row %+v", e, spec)
		}
		seen[spec.Name] = true
		if !slices.Contains([]Entry{none, DaemonLock, RepairLock, RunLock}, spec.Lock) {
			t.Errorf("%s is guarded by %s", spec.Name, spec.Lock.Spec().Name)
		}
		if spec.Parent == none && !regexp.MustCompile(`── `+regexp.QuoteMeta(spec.Name)+`[ /]`).MatchString(drawing) {
			t.Errorf("doc.go does not draw %s", spec.Name)
		}
	}
}

func TestNoOtherPackageKnowsTheLayout(t *testing.T) {
	checked := 0
	for _, top := range []string{"../../minion", "../../cmd/kminion"} {
		must.Succeed(t, filepath.WalkDir(top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || filepath.Dir(name) == "../../minion/store" {
				return err
			}
			checked++
			for _, use := range layoutUses(t, string(must.Get(os.ReadFile(name)))) {
				t.Errorf("%s has %s: add an entry to minion/store/layout.go, and use that", name, use)
			}
			return nil
		}))
	}
	must.Equal(t, "any file was checked", checked > 0, true)
}

func TestEachWayAroundTheLayoutIsFound(t *testing.T) {
	for _, source := range []string{
		`var _ = filepath.Join(env.DataDir, "new")`,
		`var _ = path.Join(string(dataDir), name)`,
		`var _ = job.DataDir + "/new"`,
		`var _ = durable.CheckVersion(path, "kminion", found, 1)`,
		`var _, _ = durable.Lock(ctx, path)`,
		`var _, _ = datadir.Sub(dir, "new")`,
		`const formatVersion = 1`,
	} {
		must.Equal(t, source, len(layoutUses(t, "package other\n"+source)), 1)
	}
}

var (
	namesDataDir = regexp.MustCompile(`[dD]ataDir\)*$`)
	setsVersion  = regexp.MustCompile(`[vV]ersion=\d\d?$`)
	onlyForStore = regexp.MustCompile(`^(datadir\.\w+|durable\.(CheckVersion|RequireVersion|CheckLog|Lock|TryLock))$`)
)

// layoutUses lists where a file joins a name to the data folder, takes a lock of its own, or declares or checks a version.
func layoutUses(t *testing.T, source string) (uses []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	must.Succeed(t, err)
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.CallExpr:
			function := types.ExprString(n.Fun)
			if onlyForStore.MatchString(function) || strings.HasSuffix(function, "path.Join") && namesDataDir.MatchString(types.ExprString(n.Args[0])) {
				uses = append(uses, types.ExprString(n))
			}
		case *ast.BinaryExpr:
			if n.Op == token.ADD && namesDataDir.MatchString(types.ExprString(n.X)) {
				uses = append(uses, types.ExprString(n))
			}
		case *ast.ValueSpec:
			for i, value := range n.Values {
				if setsVersion.MatchString(n.Names[i].Name + "=" + types.ExprString(value)) {
					uses = append(uses, n.Names[i].Name)
				}
			}
		}
	}
	return uses
}
