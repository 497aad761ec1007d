package matrix

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"

	"kmaster/internal/ui/cli"
)

const example = `-- top.sls.yaml --
matrix:
  roles: {master: {mark: M}, node: {mark: n}}
  providers: {gce: {title: GCE}, aws: {title: AWS}}
base:
  '*': [base]
  'role:master': [db, 'net.m*']
  'role:node and provider:aws': [web]
-- states/base.sls --
motd: {file.managed: [{name: /etc/motd}, {source: 'salt://motd.j2'}, {template: jinja}]}
-- states/motd.j2 --
Welcome
to {{ grains.cloud }}
-- states/db.sls --
include: [common]
db: {test.nop: [{require: [motd]}]}
-- states/net/master.sls --
include: [common]
-- states/web.sls --
web: {test.nop: [{require: [motd]}]}
-- states/common.sls --
common: test.nop
`

// enter makes a folder with the example, changed by more files, the working one.
func enter(t *testing.T, more string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, file := range txtar.Parse([]byte(example + more)).Files {
		put(t, file.Name, string(file.Data))
	}
}

func put(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
}

func execute(args ...string) (stdout, stderr string, code cli.Code) {
	var out, log strings.Builder
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(Command())
	root.SetArgs(append([]string{"matrix"}, args...))
	root.SetOut(&out)
	root.SetErr(&log)
	err := root.Execute()
	return out.String(), fmt.Sprintln(log.String(), err), cli.CodeOf(err)
}

// expect runs the command, looks for texts in all its output, and returns its stdout.
func expect(t *testing.T, args string, want cli.Code, texts ...string) string {
	t.Helper()
	stdout, stderr, code := execute(strings.Fields(args)...)
	if code != want {
		t.Fatalf("%s: exit code %d\n%s%s", args, code, stdout, stderr)
	}
	for _, text := range texts {
		if !strings.Contains(stdout+stderr, text) {
			t.Errorf("%s: no %q in:\n%s%s", args, text, stdout, stderr)
		}
	}
	return stdout
}

func TestFormats(t *testing.T) {
	enter(t, "")
	expect(t, "", cli.OK, "Bundle      GCE  AWS\nbase        M n  M n\ndb          M    M\nnet.master  M    M\nweb         -    n\n\nKey: M = master, n = node\n")
	expect(t, "-o markdown", cli.OK, "| Bundle | GCE | AWS |\n|---|---|---|\n| base | M n | M n |\n", "| web |  | n |\n\nKey: `M` = master")
	expect(t, "-o html", cli.OK, "<small>master/gce, node/gce</small>", "&#43;to gce", "&#43;to aws")
	var result matrixJSON
	if err := json.Unmarshal([]byte(expect(t, "-o json", cli.OK, `"gce": []`, `"errors": []`)), &result); err != nil {
		t.Fatal(err)
	}
	const want = "[gce aws] map[base:map[aws:[master node] gce:[master node]] db:map[aws:[master] gce:[master]] " +
		"net.master:map[aws:[master] gce:[master]] web:map[aws:[node] gce:[]]]"
	if got := fmt.Sprint(result.Providers, result.Bundles); got != want {
		t.Errorf("got %s", got)
	}
}

func TestABreakShowsInItsCellsOnly(t *testing.T) {
	const onAWS, webBroken = "{% if grains.cloud == 'aws' %}\n", "base,M n,M n db,M,M net.master,M,M web,,n!"
	for name, test := range map[string]struct{ files, rows, message string }{
		"nothing": {"", "base,M n,M n db,M,M net.master,M,M web,,n", ""},
		"template": {"-- states/motd.j2 --\n" + onAWS + "{{ nope }}{% endif %}",
			"base,M n,M! n! db,M,M net.master,M,M web,,n", "base on master/aws, node/aws\n  states/motd.j2:2:"},
		"SLS that others require": {"-- states/base.sls --\n" + onAWS + "{{ nope }}{% endif %}\nmotd: test.nop",
			"base,M n,M! n! db,M,M net.master,M,M web,,n", "states/base.sls:2:"},
		"SLS and another bundle's template": {"-- states/web.sls --\nweb: [\n-- states/motd.j2 --\n{{ nope }}",
			"base,M! n!,M! n! db,M,M net.master,M,M web,,n!", "web on node/aws\n  states/web.sls:"},
		"shared include": {"-- states/common.sls --\n" + onAWS + "{{ nope }}{% endif %}",
			"base,M n,M n db,M,M! net.master,M,M! web,,n", "db, net.master on master/aws\n  states/common.sls:2:"},
		"source of a shared include": {"-- states/common.sls --\n/a: {file.managed: [source: 'salt://gone']}",
			"base,M n,M n db,M!,M! net.master,M!,M! web,,n", "states/common.sls:1:"},
		"ID that two bundles have": {"-- states/web.sls --\nmotd: test.nop",
			"base,M n,M n db,M,M net.master,M,M web,,n!", "states/web.sls:1:"},
		"missing requisite": {"-- states/web.sls --\nweb: {test.nop: [require: [db]]}",
			"base,M n,M n db,M,M net.master,M,M web,,n!", "states/web.sls:1:"},
		"unknown function": {"-- states/web.sls --\nweb: no.such", "base,M n,M n db,M,M net.master,M,M web,,n!", "no.such"},
		"missing SLS": {"-- top.sls.yaml --\nmatrix: {roles: {r: }, providers: {p: }}\nbase:\n  '*': [base, gone]",
			"base,r gone,r!", "top.sls.yaml:3:"},
		"pillar": {"-- pillar/top.sls --\nbase: {'role:node and provider:gce': [a]}\n-- pillar/a.sls --\n{{ nope }}",
			"base,M n?,M n db,M n?,M net.master,M n?,M web,n?,n", "node/gce\n  pillar/a.sls:1:"},
		"download": {"-- states/web.sls --\n/a: {archive.extracted: [source: 'http://127.0.0.1:1/a.tar', skip_verify: true]}",
			"base,M n,M n db,M,M net.master,M,M web,,n", ""},
		"alarm beside a broken SLS": {"-- states/web.sls --\nalarm: {test.fail_without_changes: [onfail: [motd]]}\n-- states/base.sls --\n{{ nope }}",
			"base,M! n!,M! n! db,M,M net.master,M,M web,,n", "states/base.sls:1:"},
		"failure on purpose":        {"-- states/web.sls --\nweb: test.fail_without_changes", "base,M n,M n db,M,M net.master,M,M web,,n!", "states/web.sls:1:"},
		"script that is not there":  {"-- states/web.sls --\ns: {cmd.script: [source: 'salt://gone']}", webBroken, "salt://gone is not in the tree"},
		"script's template":         {"-- states/web.sls --\n'salt://s now': {cmd.script: [template: jinja]}\n-- states/s --\n\n{{ nope }}", webBroken, "states/s:2:"},
		"package that is not there": {"-- states/web.sls --\np: {pkg.installed: [sources: [p: 'salt://p.deb']]}", webBroken, "salt://p.deb"},
		"edit's pattern":            {"-- states/web.sls --\n/etc/a: {file.replace: [pattern: (a, repl: b]}", webBroken, "bad regular expression"},
		"edit's missing argument":   {"-- states/web.sls --\n/etc/a: {file.replace: [repl: b]}", webBroken, "pattern: this argument is required"},
		"edit in a cycle":           {"-- states/web.sls --\n/etc/a: {file.replace: [pattern: a, repl: b, require: [/etc/a]]}", webBroken, "/etc/a -> /etc/a"},
		"name made from a secret": {"-- pillar/top.sls --\nbase: {'*': [a]}\n-- pillar/a.sls --\nk: !secret hunter\n" +
			"-- states/web.sls --\n'login {{ pillar.k|upper }}': {cmd.run: [require: [{{ pillar.k|upper }}x]]}", webBroken, "no state matches id: ****"},
		"file that only a node has": {"-- states/web.sls --\n/etc/a: {file.replace: [pattern: a, repl: b]}",
			"base,M n,M n db,M,M net.master,M,M web,,n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, test.files)
			code := cli.OK
			if test.message != "" {
				code = cli.Failed
			}
			_, rows, _ := strings.Cut(expect(t, "-o csv", code, test.message), "\n")
			if got := strings.ReplaceAll(strings.TrimSpace(rows), "\n", " "); got != test.rows {
				t.Errorf("got %s, want %s", got, test.rows)
			}
			for _, format := range []string{"text", "json", "markdown", "html"} {
				if out := expect(t, "-o "+format, code); strings.Contains(out, "HUNTER") {
					t.Errorf("a secret is in %s", out)
				}
			}
		})
	}
}

func TestIncludesAndWhy(t *testing.T) {
	enter(t, "-- states/web.sls --\ninclude: [db]\n")
	expect(t, "-o csv", cli.OK, "db,M,M (n)\n")
	expect(t, "-o json", cli.OK, "\"included\": {\n    \"db\": {\n      \"aws\": [\n        \"node\"")
	expect(t, "--why db", cli.OK, "top.sls.yaml:6: 'role:master' gives db\n  to master/gce, master/aws\n"+
		"top.sls.yaml:7: 'role:node and provider:aws' gives web, which includes db\n  to node/aws\nNothing gives it to node/gce\n")
	expect(t, "--why common", cli.OK, "gives web, which includes db, which includes common\n")
	expect(t, "--why net.master -o json", cli.OK, `"line": 6`, `"through": []`)
	expect(t, "--why comon", cli.Failed, `no profile gets "comon"`, `common`)
	expect(t, "--why db -o csv", cli.Failed, "text or json")
	expect(t, "--why=", cli.Failed, "--why is empty")
}

func TestASaltTreeTakesAMatrixFile(t *testing.T) {
	enter(t, `-- srv/salt/top.sls --
base:
  'roles:pool':
    - match: grain
{% if grains.cloud == 'azure-legacy' %}
    - a
{% endif %}
-- srv/salt/a.sls --
-- profiles.yaml --
roles: {node: {mark: '=n', grains: {roles: [pool]}}}
providers: {azure: {title: '@a|<b>', grains: {cloud: azure-legacy}}, gce: }
`)
	expect(t, "--tree srv", cli.Failed, "--matrix file")
	expect(t, "--tree srv --matrix profiles.yaml -o csv", cli.OK, "Bundle,'@a|<b>,gce\na,'=n,\n")
	expect(t, "--tree srv --matrix profiles.yaml -o markdown", cli.OK, "| Bundle | @&#8203;a&#124;&lt;b&gt; | gce |")
	expect(t, "--tree srv --matrix profiles.yaml --why a", cli.OK, "top.sls:5: 'roles:pool' gives a")
}

func TestThePageHasNoSecrets(t *testing.T) {
	enter(t, `-- pillar/top.sls --
base: {'*': [a]}
-- pillar/a.sls --
token: !secret hunter2hunter2
-- states/token.j2 --
{{ pillar.token | upper }}
-- states/web.sls --
/token: {file.managed: [source: 'salt://token.j2', template: jinja]}
mode: {file.managed: [name: /token, mode: '0600', replace: false]}
/copy: {file.managed: [source: /token]}
/quiet: {file.managed: [contents: hunter2 in the tree, show_changes: false]}
/open: {file.managed: [contents: for all to see]}
`)
	if page := expect(t, "-o html", cli.OK, "for all to see"); strings.Contains(strings.ToLower(page), "hunter2") {
		t.Errorf("a secret is in:\n%s", page)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestWriteChangesOnlyTheTable(t *testing.T) {
	enter(t, "")
	table := expect(t, "-o markdown", cli.OK)
	if err := os.Symlink("real.md", "doc.md"); err != nil {
		t.Fatal(err)
	}
	for _, end := range []string{"\n", "\r\n"} {
		before := "\ufeff<!--Kmaster Matrix -->  " + end
		after := strings.ReplaceAll(endMarker+"\n```\n"+startMarker+"\n```\nno line end", "\n", end)
		put(t, "real.md", before+after)
		expect(t, "--check doc.md", cli.Failed, "no table between the markers", "--write doc.md")
		expect(t, "--write doc.md", cli.OK, "Updated")
		if got := read(t, "real.md"); got != before+strings.ReplaceAll("\n"+table+"\n", "\n", end)+after {
			t.Errorf("got %q", got)
		}
		expect(t, "--check doc.md -o json", cli.OK, `"stale": false`)
		expect(t, "--write doc.md", cli.OK, "up to date")
	}
	if info, err := os.Stat("real.md"); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the mode changed: %v, %v", info, err)
	}
	written := read(t, "real.md")
	for old, edited := range map[string]string{"|---|---|---|\r\n": "", "| web": "| - | M | M |\r\n| web"} {
		put(t, "edited.md", strings.Replace(written, old, edited, 1))
		expect(t, "--check edited.md", cli.Failed, "is stale")
	}
	put(t, "states/web.sls", "{{ nope }}")
	expect(t, "--write doc.md", cli.Failed, "left as it was", "states/web.sls:1")
	expect(t, "--check doc.md", cli.Failed, "up to date", "states/web.sls:1")
	if read(t, "real.md") != written {
		t.Error("a broken tree was written")
	}
}

func TestCheckNamesWhatIsStale(t *testing.T) {
	enter(t, "")
	good := startMarker + "\n" + expect(t, "-o markdown", cli.OK) + endMarker + "\n"
	for _, test := range []struct{ old, new, want string }{
		{"| db | M | M |", "| db | M | M n |", `db on AWS: the file says "M n", the tree gives "M"`},
		{"| db | M | M |", "| db |", `db on GCE: the file says ""`},
		{"| db |", "| etcd |", "the row db is missing\n  the row etcd is no bundle"},
		{"AWS", "Azure", "the column AWS is missing\n  the column Azure is not in the matrix"},
		{"= node", "= worker", "the text beside the table"},
		{startMarker + "\n", "", "doc.md:9: this marker is out of place"},
		{endMarker, "", "doc.md:1: no line " + endMarker},
		{good, good + good, "doc.md:11: this marker is out of place"},
		{good, "# Title\n", "add these two lines"},
		{good, "\xff\xfe<\x00", "not UTF-8"},
	} {
		put(t, "doc.md", strings.Replace(good, test.old, test.new, 1))
		expect(t, "--check doc.md", cli.Failed, test.want)
	}
	put(t, "doc.md", strings.NewReplacer("|---", "| :---: ", " |", "    |").Replace(good))
	expect(t, "--check doc.md", cli.OK, "up to date")
}

const repository = "../../../.."

func TestTheDocsHaveTheShippedTreesTable(t *testing.T) {
	expect(t, "--tree "+repository+" --check "+repository+"/docs/bundles.md", cli.OK)
}

func BenchmarkShippedTree(b *testing.B) {
	for _, format := range []string{"text", "html"} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if _, stderr, code := execute("--tree", repository, "-o", format); code != cli.OK {
					b.Fatal(stderr)
				}
			}
		})
	}
}

func TestThePageCountsTheLinesOfPrivateFiles(t *testing.T) {
	enter(t, `-- states/web.sls --
/own: {file.managed: [contents: [hunter2, hunter3], mode: 600]}
/closed: {file.directory: [mode: 700]}
/closed/f: {file.managed: [contents: hunter2]}
/allowed: {file.managed: [contents: for all to see, mode: 600, show_changes: true]}
/quiet: {file.managed: [contents: hunter2, show_changes: 0]}
`)
	if page := expect(t, "-o html", cli.OK, "for all to see", "private: 2 lines"); strings.Contains(page, "hunter") {
		t.Errorf("a private text is in:\n%s", page)
	}
}

func TestABundleThatDependsOnPythonIsNotBroken(t *testing.T) {
	enter(t, "-- states/_modules/node.py --\ndef port(): pass\n-- states/web.sls --\nweb: {test.nop: [comment: {{ salt.node.port() }}]}\n")
	expect(t, "", cli.OK, "web         -    n\n", "unknown: web on node/aws", "only a node runs Python")
	for _, format := range []string{"json", "markdown", "html"} {
		if stdout := expect(t, "-o "+format, cli.OK); !strings.Contains(stdout, "only a node runs Python") {
			t.Errorf("%s does not say what is unknown:\n%s", format, stdout)
		}
	}
}
