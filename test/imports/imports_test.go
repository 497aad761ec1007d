// Package imports tests which packages may use which. It builds no program.
package imports

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// goPackage is one of the module's packages. Its tests' imports do not count.
type goPackage struct {
	path          string
	imports, deps []string
}

var packages = sync.OnceValue(func() (all []goPackage) {
	var stderr strings.Builder
	cmd := exec.Command("go", "list", "-buildvcs=false", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")
	cmd.Dir, cmd.Stderr = must.Get(harness.ModuleRoot()), &stderr
	out, err := cmd.Output()
	if err != nil {
		panic("go list: " + err.Error() + "\n" + stderr.String())
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, "|")
		all = append(all, goPackage{fields[0], strings.Fields(fields[1]), strings.Fields(fields[2])})
	}
	return all
})

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// layers gives each layer the others that it may import. "." is the root package, which holds the shipped tree.
var layers = map[string][]string{
	".":             {},
	"proto":         {},
	"internal/base": {},
	"internal/salt": {"internal/base"},
	"internal/api":  {"internal/base", "internal/salt", "proto"},
	"internal/ui":   {"internal/base", "internal/salt", "internal/api"},
	"server":        {"internal/base", "internal/salt", "internal/api", "proto"},
	"minion":        {"internal/base", "internal/salt", "internal/api", "proto"},
	"cmd":           {"internal/base", "internal/salt", "internal/api", "internal/ui", "proto", "server", "minion", "."},
	"test":          {"internal/base", "internal/salt", "internal/api", "internal/ui", "proto", "server", "minion", "."},
	"packaging":     {"internal/base", "internal/salt", "internal/api", "internal/ui", "cmd"},
}

func layerOf(t *testing.T, path string) string {
	t.Helper()
	if path == "kmaster" {
		return "."
	}
	for layer := range layers {
		if within(path, "kmaster/"+layer) {
			return layer
		}
	}
	t.Fatalf("%s is in no layer", path)
	return ""
}

func TestImportsPointOneWay(t *testing.T) {
	checked := 0
	for _, p := range packages() {
		from := layerOf(t, p.path)
		helpsTests := strings.HasSuffix(p.path, "test") // as httptest does, beside the code that it is for
		for _, imported := range p.imports {
			if !within(imported, "kmaster") {
				continue
			}
			checked++
			if to := layerOf(t, imported); to != from && !slices.Contains(layers[from], to) && (to != "test" || !helpsTests) {
				t.Errorf("%s must not import %s", p.path, imported)
			}
		}
	}
	must.Equal(t, "any import was checked", checked > 0, true)
}

// dependents returns the packages in a folder that depend on one in another, directly or not.
func dependents(t *testing.T, folder, dependency string) (found []string) {
	t.Helper()
	exists := false
	for _, p := range packages() {
		if !within(p.path, "kmaster/"+folder) {
			continue
		}
		exists = true
		if slices.ContainsFunc(p.deps, func(dep string) bool { return within(dep, dependency) }) {
			found = append(found, p.path)
		}
	}
	must.Equal(t, folder+" has packages", exists, true)
	return found
}

func TestDependenciesStayWhereTheyAreNeeded(t *testing.T) {
	for _, rule := range []struct {
		dependency, usedBy string // the user shows that the name is spelt right
		keptFrom           []string
	}{
		{"github.com/hashicorp/raft", "cmd/kmaster", []string{"cmd/kminion", "server/fsm"}},
		{"go.etcd.io/bbolt", "cmd/kmaster", []string{"cmd/kminion", "server/fsm"}},
		{"kmaster/server", "cmd/kmaster", []string{"cmd/kminion"}},
		{"kmaster/test", "test", []string{"cmd/kmaster/root", "cmd/kminion"}},
		{"github.com/spf13/cobra", "cmd", []string{"server", "minion"}},
		{"github.com/spf13/cobra/doc", "packaging/manuals", []string{"cmd"}},
	} {
		if len(dependents(t, rule.usedBy, rule.dependency)) == 0 {
			t.Errorf("%s does not depend on %s", rule.usedBy, rule.dependency)
		}
		for _, folder := range rule.keptFrom {
			for _, path := range dependents(t, folder, rule.dependency) {
				t.Errorf("%s must not depend on %s", path, rule.dependency)
			}
		}
	}
}
