package diff

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/markup"
)

const (
	mainSLS = "-- states/main.sls --\n"
	both    = "[master/gce node/gce]"
	// chain is a file, a command that follows its change, and a service that follows the command.
	chain = mainSLS + `conf: {file.managed: [name: /c, source: 'salt://c', template: jinja]}
reload: {cmd.run: [onchanges: [conf]]}
app: {service.running: [watch: [reload]]}
bystander: {cmd.run: [require: [conf]]}
-- states/c --
one
`
)

func commands(ids string) string {
	var text strings.Builder
	for id := range strings.FieldsSeq(ids) {
		text.WriteString(id + ": cmd.run\n")
	}
	return text.String()
}

// grouped is a service that watches one of two files of commands.
func grouped(name, watched, others string) string {
	return fmt.Sprintf("%sinclude: [%s, rest]\ns: {service.running: [watch: [sls: %[2]s]]}\n-- states/%[2]s.sls --\n%s-- states/rest.sls --\n%s",
		mainSLS, name, commands(watched), commands(others))
}

func policy(commonName string) string {
	return twoRoles + "certificates: {p: {ca: c, target: '*', usages: [client], common_name: " + commonName + "}}\n"
}

func TestChanges(t *testing.T) {
	for _, c := range []struct {
		name, base, edits, outline string
		texts                      []string
	}{
		{"reactions at any remove", chain, "-- states/c --\ntwo\n", "modified conf " + both + " [reload app]", []string{"+++ /c\n", "-one\n", "+two\n"}},
		{"one profile", chain, "-- states/c --\n{{ 'two' if 'node' in grains.roles else 'one' }}\n", "modified conf [node/gce] [reload app]", nil},
		{"unequal changes", chain, "-- states/c --\n{{ grains.id }}\n", "modified conf [master/gce] [reload app]\nmodified conf [node/gce] [reload app]", nil},
		{"added and removed", mainSLS + commands("a b"), mainSLS + commands("a c"), "added c " + both + " []\nremoved b " + both + " []", nil},
		{"argument", mainSLS + "p: {pkg.installed: [pkgs: [a, b]]}\n", mainSLS + "p: {pkg.installed: [pkgs: [a, c]]}\n", "modified p " + both + " []", []string{"-  - b\n", "+  - c\n"}},
		{"function", mainSLS + "s: service.running\n", mainSLS + "s: service.dead\n", "modified s " + both + " []", []string{"+function: service.dead"}},
		{"name", mainSLS + "s: {cmd.run: [name: a]}\n", mainSLS + "s: {cmd.run: [name: b]}\n", "modified s " + both + " []", []string{"-name: a", "+name: b"}},
		{"mode", mainSLS + "/f: {file.managed: [mode: 644]}\n", mainSLS + "/f: {file.managed: [mode: 4755]}\n", "modified /f " + both + " []", []string{"old mode 0644", "new mode 4755"}},
		{"link", mainSLS + "/l: {file.symlink: [target: /a]}\n", mainSLS + "/l: {file.symlink: [target: /b]}\n", "modified /l " + both + " []", []string{"+<a link to /b>"}},
		{
			"recursed file", mainSLS + "/d: {file.recurse: [source: 'salt://d']}\n-- states/d/a --\n1\n-- states/d/e/b --\n1\n", "-- states/d/e/b --\n2\n",
			"modified /d " + both + " []",
			[]string{"+++ /d/e/b", "!/d/a"},
		},
		{
			"edit of a real node's file", mainSLS + "/f: {file.replace: [pattern: a, repl: b]}\ns: {service.running: [listen: [/f]]}\n",
			mainSLS + "/f: {file.replace: [pattern: a, repl: c]}\ns: {service.running: [listen: [/f]]}\n", "modified /f " + both + " [s]",
			[]string{"+repl: c"},
		},
		{
			"script made from the pillar", mainSLS + "s: {cmd.script: [source: 'salt://s', template: jinja]}\n-- states/s --\necho {{ pillar.n }}\n" +
				"-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\nn: 1\n", "-- pillar/p.sls --\nn: 2\n", "modified s " + both + " []",
			[]string{"+echo 2"},
		},
		{
			"download", mainSLS + "/f: {file.managed: [source: 'https://example.net/1', skip_verify: true]}\n",
			mainSLS + "/f: {file.managed: [source: 'https://example.net/2', skip_verify: true]}\n", "modified /f " + both + " []",
			[]string{"+source: https://example.net/2", "!warning"},
		},
		{
			"text that only a new node gets", mainSLS + "/f: {file.managed: [contents: a, replace: false]}\nc: {cmd.wait: [watch: [/f]]}\n",
			mainSLS + "/f: {file.managed: [contents: b, replace: false]}\nc: {cmd.wait: [watch: [/f]]}\n", "modified /f " + both + " []",
			[]string{"on a new node only", "+b"},
		},
		{"one state moved", mainSLS + commands("a b c d e"), mainSLS + commands("b c d a e"), "modified a " + both + " []", []string{"-before b", "+after d"}},
		{
			"a swap is blamed on the edited state", mainSLS + commands("a b"), mainSLS + "a: {cmd.run: [require: [b]]}\n" + commands("b"),
			"modified a " + both + " []",
			[]string{"run order"},
		},
		{"variable renamed", mainSLS + "{% set a = 1 %}/f: {file.managed: [contents: {{ a }}]}\n", mainSLS + "{% set b = 1 %}/f: {file.managed: [contents: {{ b }}]}\n", "", nil},
		{"state in another file", mainSLS + commands("a b"), mainSLS + "include: [first]\n" + commands("b") + "-- states/first.sls --\n" + commands("a"), "", nil},
		{"source renamed", chain, strings.NewReplacer("salt://c", "salt://d", "states/c", "states/d").Replace(chain), "", nil},
		{"script renamed", mainSLS + "s: {cmd.script: [source: 'salt://a']}\n-- states/a --\nx\n", mainSLS + "s: {cmd.script: [source: 'salt://b']}\n-- states/b --\nx\n", "", nil},
		{"arguments rewritten", mainSLS + "/f: {file.managed: [mode: 644, contents: a]}\n", mainSLS + "/f: {file.managed: [contents: [a], mode: '0644']}\n", "", nil},
		{
			"a state leaves a watched file", grouped("a", "x y", "z"), grouped("a", "x", "y z"), "modified s " + both + " []",
			[]string{"-  - cmd: y"},
		},
		{"a state joins a watched file", grouped("a", "x", "z"), grouped("a", "x y", "z"), "added y " + both + " [s]", nil},
		{"watched file renamed", grouped("a", "x", "z"), grouped("b", "x", "z"), "", nil},
		{"requisite respelt", mainSLS + "a: cmd.run\ns: {cmd.wait: [watch: [a]]}\n", mainSLS + "a: {cmd.run: [watch_in: [cmd: s]]}\ns: cmd.wait\n", "", nil},
		{"listen_in added", mainSLS + "a: cmd.run\ns: cmd.wait\n", mainSLS + "a: {cmd.run: [listen_in: [cmd: s]]}\ns: cmd.wait\n", "modified s " + both + " []", []string{"+listen:"}},
		{"script with arguments", mainSLS + "'salt://s now': cmd.script\n-- states/s --\none\n", "-- states/s --\ntwo\n", "modified salt://s now " + both + " []", []string{"+two"}},
		{
			"script's variable renamed", mainSLS + "s: {cmd.script: [source: 'salt://s', template: jinja, context: {a: 1}]}\n-- states/s --\n{{ a }}\n",
			mainSLS + "s: {cmd.script: [source: 'salt://s', template: jinja, context: {b: 1}]}\n-- states/s --\n{{ b }}\n", "", nil,
		},
		{
			"contents that are a template", mainSLS + "{% raw %}/f: {file.managed: [contents: 'n={{ pillar.n }}', template: jinja, create: false]}{% endraw %}\n" +
				"-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\nn: 1\n", "-- pillar/p.sls --\nn: 2\n", "modified /f " + both + " []",
			[]string{"+n=2"},
		},
		{
			"source on the node", mainSLS + "/f: {file.managed: [source: [/a, 'salt://s']]}\n-- states/s --\nx\n",
			mainSLS + "/f: {file.managed: [source: [/b, 'salt://s']]}\n", "modified /f " + both + " []",
			[]string{"+  - /b"},
		},
		{
			"a node's own text emptied", mainSLS + "/f: file.managed\n", mainSLS + "/f: {file.managed: [contents: '', contents_newline: false]}\n",
			"modified /f " + both + " []", nil,
		},
		{
			"certificate's policy", policy("a") + mainSLS + "/c: {pki.certificate: [key: /k, policy: p]}\ns: {service.running: [watch: [/c]]}\n", policy("b"),
			"modified /c " + both + " [s]",
			[]string{"+    common_name: b", "top.sls.yaml has changed under certificates"},
		},
		{
			"states that fail only when staged", mainSLS + "/f: {file.managed: [mode: 600]}\n", mainSLS + "/f: {file.managed: [mode: 600]}\n" +
				"edit: {file.line: [name: /f, content: a, mode: ensure, after: b]}\nalarm: {test.fail_without_changes: [onfail: [edit]]}\n",
			"added edit " + both + " []\nadded alarm " + both + " []", nil,
		},
		{"template's own path", mainSLS + "c: {cmd.run: [name: 'echo {{ tplpath }}']}\n", "", "", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			code := cli.Changes
			if c.outline == "" {
				code = cli.OK
			}
			if got := diffTrees(t, c.base, c.edits, "-o", "json").expect(cli.OK).outline(); got != c.outline {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.outline)
			}
			diffTrees(t, c.base, c.edits, "--exit-code").expect(code, c.texts...)
		})
	}
}

func TestSecretsShowOnlyThatTheyChanged(t *testing.T) {
	base := mainSLS + `include: [plain]
/encoded: {file.managed: [contents: {{ pillar.key|base64_encode }}]}
login: {cmd.run: [name: 'login {{ pillar.key|base64_encode }}', env: {KEY: {{ pillar.key|upper }} }]}
-- states/plain.sls --
/direct: {file.managed: [contents_pillar: key]}
/copy: {file.copy: [source: /direct, force: true]}
more: {file.append: [name: /direct, text: more]}
/unmade: {file.managed: [contents_pillar: key, create: false]}
/quiet: {file.managed: [source: 'salt://quiet', show_changes: false]}
-- pillar/top.sls --
base: {'*': [p]}
`
	version := func(word string) string {
		return "-- pillar/p.sls --\nkey: !secret " + word + "\n-- states/quiet --\nquiet-" + word[:3] + "\n"
	}
	texts := []string{"/encoded", "login", "/direct", "/copy", "/unmade", "/quiet", "a secret was used", "!quiet-hun", "!quiet-swo"}
	for _, word := range []string{"hunter2", "swordfish"} {
		texts = append(texts, "!"+word, "!"+strings.ToUpper(word), "!"+base64.StdEncoding.EncodeToString([]byte(word))[:8],
			fmt.Sprintf("!%.4x", sha256.Sum256([]byte(word+"\n"))))
	}
	for _, format := range []string{"text", "json", "markdown", "html"} {
		diffTrees(t, base+version("hunter2"), version("swordfish"), "-o", format).expect(cli.OK, texts...)
	}
	diffTrees(t, base+version("hunter2"), "").expect(cli.OK, "No changes")
	misused := mainSLS + "/f: {file.managed: [mode: {{ pillar.key|upper }}]}\n/g: {file.managed: [source: salt://{{ pillar.key|upper }}]}\n"
	diffTrees(t, base+version("hunter2"), misused).expect(cli.Failed, "is not in the tree", "!HUNTER")
}

func TestFaults(t *testing.T) {
	good, broken := mainSLS+commands("a"), mainSLS+commands("a")+"{{ nothing }}\n"
	diffTrees(t, good, broken, "--exit-code").expect(cli.Failed, "states/main.sls:2: ", "at HEAD", "!No changes", "!removed")
	diffTrees(t, broken, good).expect(cli.Failed, "states/main.sls:2: ", "BASE has errors", "!No changes", "!added")
	diffTrees(t, chain, "-- states/c --\n\n{{ nothing }}\n").expect(cli.Failed, "states/c:2: ")
	diffTrees(t, good, "-- top.sls.yaml --\nbase: [\n").expect(cli.Failed, "HEAD", "top.sls.yaml:")
	missing := "/f: {file.managed: [source: 'salt://missing']}\n"
	diffTrees(t, good, good+missing).expect(cli.Failed, "states/main.sls:2: ")
	failing := good + missing + "/g: {file.managed: [source: 'salt://missing']}\n"
	diffTrees(t, failing, failing+commands("b")).expect(cli.OK, "states/main.sls:2: unchanged states fail on both sides, starting with /f;", "added b", "See 1 warning.")
	diffTrees(t, mainSLS+"a: {frob.nicated: [n: 1]}\n", mainSLS+"a: {frob.nicated: [n: 2]}\n").expect(cli.OK, "+n: 2", "only the arguments")
}

func TestProfilesFollowEachSidesMatrix(t *testing.T) {
	edits := "-- top.sls.yaml --\nmatrix: {roles: {node: {grains: {num_cpus: 9}}, edge: }, providers: {gce: }}\nbase: {'*': [main]}\n"
	got := diffTrees(t, mainSLS+"a: {cmd.run: [name: n{{ grains.num_cpus }}]}\nb: {cmd.run: [name: {{ grains.ipv4[1] }}]}\n", edits, "-o", "json").expect(cli.OK, "edge/gce is new").outline()
	if want := "modified a [node/gce] []\nadded a [edge/gce] []\nadded b [edge/gce] []\nremoved a [master/gce] []\nremoved b [master/gce] []"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	long := "-- states/c --\n" + strings.Repeat("a line of text\n", 20_000)
	many := mainSLS + "{% for i in range(2000) %}\n/file{{ i }}: {file.managed: [contents: text]}\n{% endfor %}\n"
	for edits, texts := range map[string][]string{long: {"+a line of text", "lines left out"}, many: {"/file0", "eft out"}} {
		r := diffTrees(t, chain, edits, "-o", "markdown").expect(cli.OK, texts...)
		if len(r.stdout) > markup.CommentLimit {
			t.Errorf("the comment has %d bytes", len(r.stdout))
		}
	}
}

func TestTreeContentStaysText(t *testing.T) {
	edits := mainSLS + `"<img src=x>\e[2J": {file.managed: [name: /f, contents: "<img src=y>\e[2J\n` + "```" + `"]}` + "\n"
	diffTrees(t, chain, edits).expect(cli.OK, "<img src=y>", "!\x1b")
	diffTrees(t, chain, edits, "-o", "html").expect(cli.OK, "&lt;img src=y&gt;", "!<img")
	diffTrees(t, chain, edits, "-o", "markdown").expect(cli.OK, "````diff\n", "**\n\n**added**", "!\x1b")
}

func TestAPolicyThatTheTreeLacks(t *testing.T) {
	const certificate = mainSLS + "c: {pki.certificate: [name: /c.crt, key: /c.key, policy: %s]}\n"
	base := strings.Replace(policy("a"), "{p:", "{kubelet:", 1) + fmt.Sprintf(certificate, "kubelet")
	diffTrees(t, base, fmt.Sprintf(certificate, "kubelte")).
		expect(cli.Failed, `main.sls:1: policy: top.sls.yaml has no policy "kubelte"; did you mean "kubelet"? (at HEAD`)
	diffTrees(t, base, twoRoles).expect(cli.Failed, `has no policy "kubelet"`)
}
