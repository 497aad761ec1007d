package offline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"

	"kmaster/test/must"
	"kmaster/test/treetest"
)

const example = `-- top.sls.yaml --
matrix:
  roles: {master: {mark: M}, node: {grains: {num_cpus: 16}}}
  providers: {gce: , vagrant: }
base:
  '*': [motd]
  'role:node and not provider:vagrant': [host]
-- pillar/top.sls --
base: {'*': [common]}
-- pillar/common.sls --
password: !secret hunter2
greeting: |
  grüß
  {{ grains.id }}
-- states/motd.sls --
{% from 'map.jinja' import place %}{% import_yaml 'd.yaml' as d %}
/etc/motd:
  file.managed:
    - place: {{ place }} {{ d.größe }}
    - greeting: {{ pillar.greeting|json }}
    - contents: |
        日本
        語
-- states/map.jinja --
{% set place = grains.os ~ '·' ~ grains.num_cpus %}
-- states/d.yaml --
größe: é
-- states/host.sls --
{{ salt['user.info']('ü', full=True).home }}: file.directory
-- states/secret.sls --
/etc/key:
  file.managed:
    - mode: 600
    - contents: {{ pillar.password|upper }}
-- states/copy.sls --
include: [secret]
/etc/copy: {file.managed: [source: /etc/key]}
-- salt-top/top.sls --
base:
  '*':
    - ü{{ pillar.k|trim }}
-- calls.json --
[{"fun": "user.info", "args": ["ü"], "kwargs": {"full": true}, "return": {"home": "/home/ü"}}]
-- grains.yaml --
os: "x {{ 7*7 }}"
roles: [node]
-- pillar.json --
{"k": "é"}
-- pillar.yaml --
k: |
  é
-- matrix.yaml --
roles: {dé: {grains: {num_cpus: 2}}}
`

func enter(t *testing.T, save func(string) string) {
	t.Helper()
	archive := txtar.Parse([]byte(example))
	for i, file := range archive.Files {
		archive.Files[i].Data = []byte(save(string(file.Data)))
	}
	t.Chdir(t.TempDir())
	if err := txtar.Write(archive, "."); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, line string) (stdout, stderr string, err error) {
	shipped := fstest.MapFS{"states/a.sls": {Data: []byte("a: test.nop\n")}, "top.sls.yaml": {Data: []byte("base: {'*': [a]}\n")}}
	var out, log strings.Builder
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(Commands(shipped)...)
	root.SetArgs(strings.Fields(line))
	root.SetOut(&out)
	root.SetErr(&log)
	err = root.ExecuteContext(t.Context())
	return out.String(), log.String(), err
}

var outputs = map[string]string{
	"render": `/etc/motd: file.managed  # states/motd.sls:2
  place: Debian·4 é
  greeting: |
    grüß
    master-gce
  contents: |
    日本
    語

1 state
`,
	"render --role NODE --top":                            "motd\nhost\n",
	"render --role node --provider vagrant --top -o json": "[\n  \"motd\"\n]\n",
	"render --role node --calls calls.json":               "/home/ü: file.directory",
	"render motd --role node -o json":                     `"place": "Debian·16 é"`,
	"render motd -o json":                                 `"contents": "日本\n語\n"`,
	"render motd --grains grains.yaml":                    "place: x {{ 7*7 }}·4",
	"render --id web1":                                    "    web1\n",
	"render --set greeting=hi":                            "greeting: hi",
	"render --grains grains.yaml --top":                   "motd\nhost\n",
	"render --matrix matrix.yaml":                         "Debian·2",
	"render --file /etc/motd":                             "日本\n語\n",
	"render --file /etc/motd -o json":                     `"text": "日本\n語\n"`,
	"render --states salt-top --pillar pillar.json --top": "üé\n",
	"render --states salt-top --pillar pillar.yaml --top": "üé\n",
	"render secret":                                       "  mode: 600\n  contents: **********\n",
	"render secret -o json":                               `"contents": "**********"`,
	"render secret --file /etc/key --show-secrets":        "HUNTER2",
}

func TestRenderHoweverFilesAreSaved(t *testing.T) {
	clean := map[string]string{}
	for _, way := range []struct {
		name string
		save func(string) string
	}{
		{"clean", strings.Clone},
		{"BOM", func(text string) string { return "\ufeff" + text }},
		{"CRLF", func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }},
		{"no final newline", func(text string) string { return strings.TrimSuffix(text, "\n") }},
	} {
		enter(t, way.save)
		for line, want := range outputs {
			got, _, err := run(t, line)
			if way.name == "clean" {
				clean[line] = got
			}
			if err != nil || !strings.Contains(got, want) || got != clean[line] {
				t.Errorf("%s: %s gave %v and\n%s\nwant\n%s", way.name, line, err, got, want)
			}
		}
	}
}

func TestRenderErrors(t *testing.T) {
	enter(t, strings.Clone)
	for line, want := range map[string][]string{
		"render --role node":            {"states/host.sls:1:", `{"fun": "user.info", "args": ["ü"], "kwargs": {"full": true}, "return": ...}`},
		"render --role mastr":           {`no role "mastr"`, `did you mean "master"`},
		"render motd.sls":               {"leave out the .sls"},
		"render motd --top":             {"takes no SLS names"},
		"render --calls grains.yaml":    {"grains.yaml:1: the calls must be a list"},
		"render --grains calls.json":    {"calls.json: grains must be a mapping"},
		"render --matrix nope":          {"--matrix: stat nope"},
		"render copy --file /etc/copy":  {"--show-secrets"},
		"render secret --file /etc/key": {"--show-secrets"},
	} {
		out, _, err := run(t, line)
		treetest.WantError(t, err, want...)
		if out != "" {
			t.Errorf("%s printed %s", line, out)
		}
	}
}

func TestRenderNamesTheDefaultProfile(t *testing.T) {
	enter(t, strings.Clone)
	if _, log, _ := run(t, "render --provider vagrant"); !strings.Contains(log, "master/vagrant") {
		t.Errorf("it said %q", log)
	}
}

func TestCalls(t *testing.T) {
	read := func(text string) (Calls, error) {
		file, _ := treetest.FromMap(map[string]string{"c": text}).File("c")
		return ReadCalls(file)
	}
	_, err := read("- {fun: a.b, retrun: 1}\n- {fun: a.b}\n- {fun: a.b, return: 1}\n- {fun: a.b, return: 2}\n- {fun: a.b, absent: true}")
	treetest.WantError(t, err, `c:1: entry 1: there is no key "retrun"`, "c:2: entry 2: it needs", "c:4: entry 4: it contradicts", "c:5:")

	calls, _ := read("[{fun: cmd.run, absent: true}, {fun: a.b, return: null}]")
	for function, want := range map[string]bool{"cmd.run": false, "a.b": true, "user.info": true} {
		if got, err := calls.Has(function); got != want || err != nil {
			t.Errorf("Has(%s) gave %v, %v", function, got, err)
		}
	}
	_, err = calls.Has("boto_ec2.get_id")
	treetest.WantError(t, err, `{"fun": "boto_ec2.get_id", "absent": true}`)
}

func TestAWholeSetOfGrainsKeepsNothingOfDebian(t *testing.T) {
	grains, err := Profile{Grains: treetest.Dict(t, "{os: Rocky, saltversion: '3007.8'}")}.AllGrains()
	if err != nil || grains.Len() != 2 {
		t.Errorf("got %v, %v", grains.Keys(), err)
	}
}

func TestInit(t *testing.T) {
	t.Chdir(t.TempDir())
	if out, _, err := run(t, "init new/tree"); err != nil || !strings.Contains(out, "2 files") {
		t.Fatalf("got %q, %v", out, err)
	}
	if out, _, err := run(t, "render --tree new/tree"); err != nil || !strings.Contains(out, "a: test.nop") {
		t.Errorf("got %q, %v", out, err)
	}
	if err := os.WriteFile("top.sls.yaml", []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, _, err := run(t, "init")
	treetest.WantError(t, err, "top.sls.yaml exists")
	kept, _ := os.ReadFile("top.sls.yaml")
	if written, _ := filepath.Glob("states"); string(kept) != "mine" || written != nil {
		t.Errorf("it left %q and wrote %v", kept, written)
	}
}

func TestInitMinimal(t *testing.T) {
	t.Chdir(t.TempDir())
	if out, _, err := run(t, "init --minimal"); err != nil || !strings.Contains(out, "4 files") {
		t.Fatalf("got %q, %v", out, err)
	}
	if out, warnings, err := run(t, "render"); err != nil || warnings != "" || !strings.Contains(out, "It is managed by kmaster.") {
		t.Errorf("got %q, %q, %v", out, warnings, err)
	}
}

func TestRenderRefusesAFileWhoseEditFails(t *testing.T) {
	t.Chdir(t.TempDir())
	const states = "/f: {file.managed: [contents: a]}\nedit: {ini.options_present: [name: /f, sections: 3]}\n"
	must.Succeed(t, os.Mkdir("states", 0o755), os.WriteFile("states/a.sls", []byte(states), 0o644))
	_, _, err := run(t, "render a --file /f")
	must.FailWith(t, err, "a.sls:2: sections")
}
