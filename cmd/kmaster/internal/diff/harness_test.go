package diff

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"kmaster/internal/ui/cli"
	"kmaster/minion/converge"
	"kmaster/test/must"
)

const twoRoles = `-- top.sls.yaml --
matrix: {roles: {master: , node: }, providers: {gce: }}
base: {'*': [main]}
`

// write puts the files of txtar archives into dir; later ones win.
func write(t testing.TB, dir string, archives ...string) string {
	t.Helper()
	for _, file := range txtar.Parse([]byte(strings.Join(archives, ""))).Files {
		path := filepath.Join(dir, file.Name)
		must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must.Succeed(t, os.WriteFile(path, file.Data, 0o644))
	}
	return dir
}

type ran struct {
	t              testing.TB
	stdout, stderr string
	code           cli.Code
}

func diff(t testing.TB, args ...string) ran {
	var stdout, stderr strings.Builder
	cmd := Command(converge.Stage)
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(args)
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	err := cmd.ExecuteContext(t.Context())
	if err != nil {
		stderr.WriteString(err.Error())
	}
	return ran{t, stdout.String(), stderr.String(), cli.CodeOf(err)}
}

// diffTrees compares two trees of the two roles. The second is given as what differs from the first.
func diffTrees(t testing.TB, base, edits string, args ...string) ran {
	return diff(t, append([]string{write(t, t.TempDir(), twoRoles, base), write(t, t.TempDir(), twoRoles, base, edits)}, args...)...)
}

// expect checks the exit code, and that the output holds each text, or lacks it if it starts with "!".
func (r ran) expect(code cli.Code, texts ...string) ran {
	r.t.Helper()
	all := r.stdout + r.stderr
	if r.code != code {
		r.t.Fatalf("exit code %d, want %d:\n%s", r.code, code, all)
	}
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(all, text) == unwanted {
			r.t.Errorf("holds %q: got %t, in:\n%s", text, unwanted, all)
		}
	}
	return r
}

func (r ran) report() (report result) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		r.t.Fatalf("%v:\n%s%s", err, r.stdout, r.stderr)
	}
	return report
}

// outline has a line for each change: its kind, ID, profiles and triggers.
func (r ran) outline() string {
	r.t.Helper()
	var lines []string
	for _, c := range r.report().Changes {
		lines = append(lines, fmt.Sprint(c.Kind, " ", c.ID, " ", c.Profiles, c.Triggers))
	}
	return strings.Join(lines, "\n")
}

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.net", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func commit(t testing.TB, repo string) {
	t.Helper()
	git(t, repo, "add", "-A")
	git(t, repo, "commit", "--allow-empty", "-qm", "Edit")
}

func newRepo(t testing.TB) string {
	repo := t.TempDir()
	git(t, repo, "init", "-qb", "main")
	return repo
}
