// Package difftest runs `kmaster diff` on trees and repositories that a test writes.
package difftest

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"kmaster/cmd/kmaster/internal/diff"
	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/api/inventory"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
)

// TwoRoles is a top file that gives main.sls to two profiles.
const TwoRoles = `-- top.sls.yaml --
matrix: {roles: {master: , node: }, providers: {gce: }}
base: {'*': [main]}
`

// Write puts the files of txtar archives into dir; later ones win.
func Write(t testing.TB, dir string, archives ...string) string {
	t.Helper()
	for _, file := range txtar.Parse([]byte(strings.Join(archives, ""))).Files {
		path := filepath.Join(dir, file.Name)
		succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
		succeed(t, os.WriteFile(path, file.Data, 0o644))
	}
	return dir
}

// Result is what one run of the command printed, and its exit code.
type Result struct {
	t              testing.TB
	Stdout, stderr string
	code           cli.Code
}

// Run runs the command.
func Run(t testing.TB, args ...string) Result {
	var stdout, stderr strings.Builder
	cmd := diff.Command()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(args)
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	err := cmd.ExecuteContext(t.Context())
	if err != nil {
		stderr.WriteString(err.Error())
	}
	return Result{t, stdout.String(), stderr.String(), cli.CodeOf(err)}
}

// Trees compares two trees of the two roles. The second is given as what differs from the first.
func Trees(t testing.TB, base, edits string, args ...string) Result {
	return Run(t, append([]string{Write(t, t.TempDir(), TwoRoles, base), Write(t, t.TempDir(), TwoRoles, base, edits)}, args...)...)
}

// Expect checks the exit code, and that the output holds each text, or lacks it if it starts with "!".
func (r Result) Expect(code cli.Code, texts ...string) Result {
	r.t.Helper()
	all := r.Stdout + r.stderr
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

// Report decodes the output of -o json.
func (r Result) Report() (report compare.Report) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		r.t.Fatalf("%v:\n%s%s", err, r.Stdout, r.stderr)
	}
	return report
}

// Outline has a line for each change: its kind, ID, profiles and triggers.
func (r Result) Outline() string {
	r.t.Helper()
	var lines []string
	for _, c := range r.Report().Changes {
		lines = append(lines, fmt.Sprint(c.Kind, " ", c.ID, " ", c.Profiles, c.Triggers))
	}
	return strings.Join(lines, "\n")
}

// Git runs git in dir, and returns its output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.net", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit commits all that is in repo.
func Commit(t testing.TB, repo string) {
	t.Helper()
	Git(t, repo, "add", "-A")
	Git(t, repo, "commit", "--allow-empty", "-qm", "Edit")
}

// NewRepo returns an empty repository.
func NewRepo(t testing.TB) string {
	repo := t.TempDir()
	Git(t, repo, "init", "-qb", "main")
	return repo
}

// Parts of trees and of outlines.
const (
	MainSLS = "-- states/main.sls --\n"
	Both    = "[master/gce node/gce]"
	// Chain is a file, a command that follows its change, and a service that follows the command.
	Chain = MainSLS + `conf: {file.managed: [name: /c, source: 'salt://c', template: jinja]}
reload: {cmd.run: [onchanges: [conf]]}
app: {service.running: [watch: [reload]]}
bystander: {cmd.run: [require: [conf]]}
-- states/c --
one
`
)

// Commands returns a cmd.run state for each word.
func Commands(ids string) string {
	var text strings.Builder
	for id := range strings.FieldsSeq(ids) {
		text.WriteString(id + ": cmd.run\n")
	}
	return text.String()
}

// Policy is TwoRoles with the certificate policy p.
func Policy(commonName string) string {
	return TwoRoles + "certificates: {p: {ca: c, target: '*', usages: [client], common_name: " + commonName + "}}\n"
}

// Edit changes the file of Chain.
const Edit = "-- states/c --\ntwo\n"

// History returns a repository whose three commits have no tree, a tree in deploy/, and an edit.
func History(t *testing.T) string {
	repo := NewRepo(t)
	Commit(t, repo)
	Write(t, repo+"/deploy", TwoRoles, Chain)
	Commit(t, repo)
	Write(t, repo+"/deploy", Edit)
	Commit(t, repo)
	return repo
}

// Inventory writes an inventory of nodes n0, n1 and so on, each with its own names, address and recorded answer.
func Inventory(t testing.TB, size int) string {
	var nodes []inventory.Node
	for i := range size {
		id, address := fmt.Sprint("n", i), fmt.Sprintf("10.0.%d.%d", i/250, i%250+1)
		own := value.NewDict("host", id, "fqdn", id+".example.net", "server_id", i, "ipv4", value.NewList(address), "rack", i%2,
			nodefacts.Grain, nodefacts.GrainOf(i, []string{address}))
		grains, err := offline.Profile{Grains: own}.AllGrains()
		succeed(t, err)
		encoded, err := codec.JSON(grains, codec.JSONOptions{})
		succeed(t, err)
		nodes = append(nodes, inventory.Node{
			ID: id, Roles: []string{[]string{"master", "node"}[min(i/3, 1)]}, Provider: []string{"gce", "aws", "vagrant", "azure"}[i/3%4],
			Grains: json.RawMessage(encoded), Calls: fmt.Appendf(nil, `[{"fun": "network.get_hostname", "return": %q}]`, id),
		})
	}
	var text strings.Builder
	succeed(t, inventory.Write(&text, nodes))
	path := filepath.Join(t.TempDir(), "fleet.json")
	succeed(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

// CountComparisons runs the command on two folders, and returns for how many nodes it compiled and previewed them.
// It marks BASE's copy of an SLS file that every node gets, and counts the renders of that.
func CountComparisons(t testing.TB, base, head, sls string, args ...string) int {
	t.Helper()
	path := filepath.Join(base, sls)
	text, err := os.ReadFile(path)
	succeed(t, err)
	succeed(t, os.WriteFile(path, append(text, baseMark...), 0o644))
	var counter markCounter
	cmd := diff.Command()
	cmd.SetArgs(append([]string{base, head}, args...))
	cmd.SetOut(io.Discard)
	succeed(t, cmd.ExecuteContext(render.WithTrace(t.Context(), &counter)))
	return int(counter.Load())
}

const baseMark = "# at BASE\n"

// markCounter is a render.Trace that counts the renders with baseMark.
type markCounter struct{ atomic.Int64 }

func (c *markCounter) SLS(source *render.Source) {
	if strings.Contains(source.Text, baseMark) {
		c.Add(1)
	}
}

func (*markCounter) File(jinja.Output) {}

// succeed is must.Succeed, which only test files may import from here.
func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
