package lint

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"

	"kmaster"
	"kmaster/internal/ui/cli"
)

// enter moves into a new folder with the files of an archive, each as save leaves it.
func enter(t *testing.T, archive string, save func(string) string) {
	t.Helper()
	files := txtar.Parse([]byte(archive))
	for i, file := range files.Files {
		files.Files[i].Data = []byte(save(string(file.Data)))
	}
	t.Chdir(t.TempDir())
	if err := txtar.Write(files, "."); err != nil {
		t.Fatal(err)
	}
}

func asIs(text string) string { return text }

func lint(t *testing.T, args ...string) (string, cli.Code) {
	t.Helper()
	var out, log strings.Builder
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(Command())
	root.SetArgs(append([]string{"lint"}, args...))
	root.SetOut(&out)
	root.SetErr(&log)
	err := root.ExecuteContext(t.Context())
	if out.Len() == 0 {
		t.Fatalf("lint %v printed nothing: %v", args, err)
	}
	return out.String(), cli.CodeOf(err)
}

func decode[T any](t *testing.T, text string) (result T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return result
}

// Each file of testdata is a tree. Its comment has the arguments, and then a line for every finding:
// the place, the severity, the rule, and a part of the message, the fix or the profiles.
func TestTrees(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	provoked := map[string]bool{}
	for _, path := range paths {
		archive, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(strings.TrimSpace(string(txtar.Parse(archive).Comment)), "\n")
		args := strings.Fields(lines[0] + " -o json")[1:]
		for name, save := range map[string]func(string) string{
			"plain":   asIs,
			"windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(filepath.Base(path)+"/"+name, func(t *testing.T) {
				enter(t, string(archive), save)
				out, _ := lint(t, args...)
				found := decode[Report](t, out).Findings
				for _, f := range found {
					provoked[f.Rule] = true
				}
				compare(t, found, lines[1:])
				if strings.Contains(strings.ToLower(out), "hunter") || strings.Contains(out, "4711") {
					t.Errorf("a secret is in %s", out)
				}
			})
		}
	}
	for _, r := range rules {
		if !provoked[r.name] {
			t.Errorf("no tree provokes %s", r.name)
		}
	}
}

func compare(t *testing.T, found []Finding, wanted []string) {
	t.Helper()
	for _, f := range found {
		head := fmt.Sprintf("%s:%d %s %s ", f.File, f.Line, f.Severity, f.Rule)
		text := fmt.Sprintf("%s %s %v", f.Message, f.Fix, f.Profiles)
		at := slices.IndexFunc(wanted, func(want string) bool {
			part, found := strings.CutPrefix(want, head)
			return found && strings.Contains(text, part)
		})
		if at < 0 || f.Fix == "" {
			t.Errorf("unwanted: %s%s", head, text)
			continue
		}
		wanted = slices.Concat(wanted[:at], wanted[at+1:])
	}
	for _, want := range wanted {
		t.Errorf("missing: %s", want)
	}
}

func TestShippedTreeIsClean(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, kmaster.Tree); err != nil {
		t.Fatal(err)
	}
	out, code := lint(t, "--tree", dir, "--strict", "-o", "json")
	report := decode[Report](t, out)
	if code != cli.OK || len(report.Findings) > 0 || report.SLSFiles < 5 || len(report.Profiles) < 2 {
		t.Errorf("exit code %d with %s", code, out)
	}
	// All that it may silence is the top file's notes on the bundles that are off by default.
	top, err := os.ReadFile(dir + "/top.sls.yaml")
	if err == nil {
		err = os.WriteFile(dir+"/top.sls.yaml", directive.ReplaceAll(top, []byte("#")), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if out, code = lint(t, "--tree", dir, "--strict", "-o", "json"); code != cli.OK || decode[Report](t, out).Silenced > 0 {
		t.Errorf("without the top file's comments, exit code %d with %s", code, out)
	}
}

func TestExitCodes(t *testing.T) {
	enter(t, `-- states/warns.sls --
/a: {file.managed: [colour: red]}
-- states/fails.sls --
a: {test.nop: [require: [b]]}
-- states/notes.sls --
{% if false %}{{ salt['lvm.size']() }}{% endif %}
`, asIs)
	for args, want := range map[string]cli.Code{
		"warns": cli.OK, "warns --strict": cli.Failed, "fails": cli.Failed, "notes --strict": cli.OK, "absent": cli.Failed,
	} {
		for format := range writers {
			if out, got := lint(t, append(strings.Fields(args), "-o", format)...); got != want {
				t.Errorf("lint %s -o %s exits with %d, want %d:\n%s", args, format, got, want, out)
			}
		}
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/lint.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rules {
		if row := fmt.Sprintf("| `%s` | %s", r.name, r.severity); !strings.Contains(string(page), row) {
			t.Errorf("docs/lint.md lacks the row %s", row)
		}
	}
}
