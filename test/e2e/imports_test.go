package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func goList(t *testing.T, args ...string) string {
	t.Helper()
	root, err := harness.ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := exec.Command("go", append([]string{"list", "-buildvcs=false"}, args...)...)
	cmd.Dir, cmd.Stderr = root, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	return string(out)
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	// Keys and values are top-level folders; "." is the root package, which holds the shipped tree.
	mayImport := map[string][]string{
		".":         {},
		"proto":     {"proto"},
		"internal":  {"internal", "proto"},
		"server":    {"server", "internal", "proto"},
		"minion":    {"minion", "internal", "proto"},
		"packaging": {"cmd", "internal"},
		"cmd":       {".", "cmd", "server", "minion", "internal", "proto"},
		"test":      {".", "test", "server", "minion", "internal", "proto"},
	}
	layer := func(path string) (string, bool) {
		parts := append(strings.Split(path, "/"), ".")
		return parts[1], parts[0] == "kmaster"
	}
	checked := 0
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		from, _ := layer(paths[0])
		for _, imported := range paths[1:] {
			if to, ours := layer(imported); ours {
				checked++
				if !slices.Contains(mayImport[from], to) {
					t.Errorf("%s must not import %s", paths[0], imported)
				}
			}
		}
	}
	must.Equal(t, "any import was checked", checked > 0, true)
}

func TestOnlyTheMasterLinksRaft(t *testing.T) {
	t.Parallel()
	for _, part := range []string{"github.com/hashicorp/raft", "go.etcd.io/bbolt", "kmaster/server"} {
		must.Equal(t, "kmaster links "+part, strings.Contains(goList(t, "-deps", "./cmd/kmaster"), part), true)
		must.Equal(t, "kminion links "+part, strings.Contains(goList(t, "-deps", "./cmd/kminion"), part), false)
	}
}

func TestNoProgramLinksTheManPageGenerator(t *testing.T) {
	t.Parallel()
	const part = "github.com/spf13/cobra/doc"
	must.Equal(t, "the generator links "+part, strings.Contains(goList(t, "-deps", "./packaging/manuals"), part), true)
	must.Equal(t, "a program links "+part, strings.Contains(goList(t, "-deps", "./cmd/..."), part), false)
}
