package tree_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/salt/tree"
	"kmaster/test/treetest"
)

// checkout lays entries out in a new repository, and runs a script there. Its `ignore` adds to .gitignore.
func checkout(t *testing.T, entries, script string) {
	t.Helper()
	layout(t, entries)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	prelude := `ignore() { printf '%s\n' "$@" >>.gitignore; }; git init -q; `
	if out, err := exec.Command("sh", "-ec", prelude+script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestWhatGitIgnores(t *testing.T) {
	const commit = "-c user.name=t -c user.email=t@example.com commit -qm x"
	for _, c := range []struct {
		name, entries, script string
		states                []string
		kept, ignored         string
	}{
		{name: "patterns", entries: "salt/a.sls, salt/.env, salt/d/x, salt/b~", script: "ignore .env d/ '*~'", kept: "a.sls", ignored: ".env d/x"},
		{name: "tracked", entries: "salt/a.key, salt/b.key", script: "ignore '*.key'; git add -f salt/a.key", kept: "a.key", ignored: "b.key"},
		{name: "exclude", entries: "salt/a, salt/b", script: "mkdir -p .git/info; echo b >.git/info/exclude", kept: "a", ignored: "b"},
		{name: "global", entries: "salt/a, salt/b", script: "echo b >all; git config --global core.excludesFile $PWD/all", kept: "a", ignored: "b"},
		{name: "all but", entries: "salt/a.sls, salt/b", script: "ignore '*' '!*/' '!*.sls'", kept: "a.sls", ignored: "b"},
		{name: "odd names", entries: "salt/a, salt/:é *", script: "ignore ':*'", kept: "a", ignored: ":é *"},
		{name: "root", entries: "salt/a.sls, salt/b", script: "ignore salt/", kept: "a.sls b"},
		{name: "all of a root", entries: "salt/a.sls, salt/b", script: "ignore 'salt/*'", kept: "a.sls b"},
		{name: "root with tracked files", entries: "salt/a.sls, salt/b", script: "ignore '*'; git add -f salt/a.sls", kept: "a.sls", ignored: "b"},
		{name: "formula", entries: "salt/a, v/f/f.sls", script: "ignore v/", states: []string{"salt", "v/f"}, kept: "a f.sls"},
		{name: "formula checkout", entries: "v/f/f.sls, v/f/x", script: "ignore v/; cd v/f; git init -q; echo x >>.git/info/exclude", states: []string{"v/f"}, kept: "f.sls", ignored: "x"},
		{name: "checkout among the states", entries: "salt/a, salt/v/x, salt/v/f/f.sls, salt/v/f/y", script: "ignore v/; cd salt/v/f; git init -q; ignore y", kept: "a v/f/.gitignore v/f/f.sls", ignored: "v/f/y v/x"},
		{name: "checkout of no formula", entries: "salt/a, salt/vault/x", script: "ignore vault; git init -q salt/vault", kept: "a", ignored: "vault/"},
		{name: "submodule", entries: "salt/f/a, salt/f/b", script: "ignore a; git init -q --separate-git-dir .git/f salt/f; cd salt/f; ignore b .gitignore; git add a; git " + commit + "; cd ../..; git add salt/f", kept: "f/a", ignored: "f/.gitignore f/b"},
		{name: "submodule without its parent", entries: "salt/f/a, salt/f/b", script: "ignore b; echo 'gitdir: gone' >salt/f/.git", kept: "f/a", ignored: "f/b"},
		{name: "checkout in no repository", entries: "salt/f/a, salt/f/b", script: "rm -rf .git; cd salt/f; git init -q; ignore b .gitignore", kept: "f/a", ignored: "f/.gitignore f/b"},
		{name: "no repository", entries: "salt/a", script: "ignore a; rm -rf .git", kept: "a"},
		{name: "link to a formula", entries: "v/f/init.sls, salt/f -> ../v/f", script: "ignore v/", kept: "f/init.sls"},
		{name: "link to a folder", entries: "v/a, v/b, salt/f -> ../v", script: "ignore b", kept: "f/a", ignored: "f/b"},
		{name: "link to secrets", entries: "salt/a, .env, v/b, salt/e -> ../.env, salt/f -> ../v", script: "ignore .env v/", kept: "a", ignored: "e f/b"},
		{name: "many links", entries: "salt/a, v/x", script: "ignore 7; for n in $(seq 7); do touch v/$n; ln -s ../v/$n salt/$n; done", kept: "1 2 3 4 5 6 a", ignored: "7"},
		{name: "ignored links", entries: "salt/a, salt/out -> /bin/sh, salt/dir -> /usr, salt/gone -> x", script: "ignore out dir gone", kept: "a", ignored: "dir/ gone out"},
		{name: "ignored link to a checkout", entries: "v/f/init.sls, salt/f -> ../v/f", script: "ignore v/ f; git init -q v", kept: "f/init.sls"},
		{name: "later root", entries: "salt/a, salt/b, f/b, f/c", script: "ignore salt/b", states: []string{"salt", "f"}, kept: "a c", ignored: "b"},
		{name: "large folder", entries: "salt/a, salt/venv/x", script: "ignore venv; cd salt/venv; touch $(seq 300)", kept: "a", ignored: "venv/"},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkout(t, c.entries, c.script)
			t.Setenv("GIT_DIR", "elsewhere") // as in a hook
			found, err := tree.Open(tree.Options{States: c.states})
			if err != nil {
				t.Fatal(err)
			}
			files, err := found.States.Under("")
			var kept []string
			for _, file := range files {
				kept = append(kept, file.Path)
			}
			ignored := tree.Ignored(found.States)
			if got, want := fmt.Sprint(kept, ignored), fmt.Sprintf("[%s] [%s]", c.kept, c.ignored); got != want || err != nil {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
			for _, name := range ignored {
				if strings.HasSuffix(name, "/") {
					name += "x"
				}
				if _, err := found.States.File(name); !errors.Is(err, tree.ErrIgnored) || errors.Is(err, fs.ErrNotExist) {
					t.Errorf("File(%q) gave %v", name, err)
				}
			}
		})
	}
}

func TestAnIgnoredFolderIsNotAnEmptyOne(t *testing.T) {
	checkout(t, "salt/all/x, salt/kept/.gitkeep, salt/kept/x, salt/some/x, salt/some/y, pillar/x", "ignore x pillar/")
	found, err := tree.Open(tree.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]error{"all": tree.ErrIgnored, "kept": tree.ErrIgnored, "some": nil, "none": nil, "al": nil} {
		if _, err := found.States.Under(dir); !errors.Is(err, want) {
			t.Errorf("Under(%q) gave %v", dir, err)
		}
	}
	if _, err := found.States.File("all/other"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that is not on disk gave %v", err)
	}
	if _, err := found.Pillar.File("x"); err != nil {
		t.Errorf("the ignored pillar: %v", err)
	}
}

func TestWhenGitCannotAnswer(t *testing.T) {
	checkout(t, "salt/a", "echo damaged >.git/index")
	_, err := tree.Open(tree.Options{})
	treetest.WantError(t, err, "cannot ask git which files", "index")

	t.Setenv("PATH", t.TempDir())
	for _, inCheckout := range []bool{true, false} {
		if found, err := tree.Open(tree.Options{}); err != nil || found.GitMissing != inCheckout {
			t.Errorf("without git, in a checkout %v: %+v, %v", inCheckout, found, err)
		}
		if err := os.RemoveAll(".git"); err != nil {
			t.Fatal(err)
		}
	}
}
