package compare_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

// grouped is a service that watches one of two files of commands.
func grouped(name, watched, others string) string {
	return fmt.Sprintf("%sinclude: [%s, rest]\ns: {service.running: [watch: [sls: %[2]s]]}\n-- states/%[2]s.sls --\n%s-- states/rest.sls --\n%s",
		difftest.MainSLS, name, difftest.Commands(watched), difftest.Commands(others))
}

func TestChanges(t *testing.T) {
	for _, c := range []struct {
		name, base, edits, outline string
		texts                      []string
	}{
		{"reactions at any remove", difftest.Chain, "-- states/c --\ntwo\n", "modified conf " + difftest.Both + " [reload app]", []string{"+++ /c\n", "-one\n", "+two\n"}},
		{"one profile", difftest.Chain, "-- states/c --\n{{ 'two' if 'node' in grains.roles else 'one' }}\n", "modified conf [node/gce] [reload app]", nil},
		{"unequal changes", difftest.Chain, "-- states/c --\n{{ grains.id }}\n", "modified conf [master/gce] [reload app]\nmodified conf [node/gce] [reload app]", nil},
		{"added and removed", difftest.MainSLS + difftest.Commands("a b"), difftest.MainSLS + difftest.Commands("a c"), "added c " + difftest.Both + " []\nremoved b " + difftest.Both + " []", nil},
		{"argument", difftest.MainSLS + "p: {pkg.installed: [pkgs: [a, b]]}\n", difftest.MainSLS + "p: {pkg.installed: [pkgs: [a, c]]}\n", "modified p " + difftest.Both + " []", []string{"-  - b\n", "+  - c\n"}},
		{"function", difftest.MainSLS + "s: service.running\n", difftest.MainSLS + "s: service.dead\n", "modified s " + difftest.Both + " []", []string{"+function: service.dead"}},
		{"name", difftest.MainSLS + "s: {cmd.run: [name: a]}\n", difftest.MainSLS + "s: {cmd.run: [name: b]}\n", "modified s " + difftest.Both + " []", []string{"-name: a", "+name: b"}},
		{"mode", difftest.MainSLS + "/f: {file.managed: [mode: 644]}\n", difftest.MainSLS + "/f: {file.managed: [mode: 4755]}\n", "modified /f " + difftest.Both + " []", []string{"old mode 0644", "new mode 4755"}},
		{"link", difftest.MainSLS + "/l: {file.symlink: [target: /a]}\n", difftest.MainSLS + "/l: {file.symlink: [target: /b]}\n", "modified /l " + difftest.Both + " []", []string{"+<a link to /b>"}},
		{
			"recursed file", difftest.MainSLS + "/d: {file.recurse: [source: 'salt://d']}\n-- states/d/a --\n1\n-- states/d/e/b --\n1\n", "-- states/d/e/b --\n2\n",
			"modified /d " + difftest.Both + " []",
			[]string{"+++ /d/e/b", "!/d/a"},
		},
		{
			"edit of a real node's file", difftest.MainSLS + "/f: {file.replace: [pattern: a, repl: b]}\ns: {service.running: [listen: [/f]]}\n",
			difftest.MainSLS + "/f: {file.replace: [pattern: a, repl: c]}\ns: {service.running: [listen: [/f]]}\n", "modified /f " + difftest.Both + " [s]",
			[]string{"+repl: c"},
		},
		{
			"script made from the pillar", difftest.MainSLS + "s: {cmd.script: [source: 'salt://s', template: jinja]}\n-- states/s --\necho {{ pillar.n }}\n" +
				"-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\nn: 1\n", "-- pillar/p.sls --\nn: 2\n", "modified s " + difftest.Both + " []",
			[]string{"+echo 2"},
		},
		{
			"download", difftest.MainSLS + "/f: {file.managed: [source: 'https://example.net/1', skip_verify: true]}\n",
			difftest.MainSLS + "/f: {file.managed: [source: 'https://example.net/2', skip_verify: true]}\n", "modified /f " + difftest.Both + " []",
			[]string{"+source: https://example.net/2", "!warning"},
		},
		{
			"text that only a new node gets", difftest.MainSLS + "/f: {file.managed: [contents: a, replace: false]}\nc: {cmd.wait: [watch: [/f]]}\n",
			difftest.MainSLS + "/f: {file.managed: [contents: b, replace: false]}\nc: {cmd.wait: [watch: [/f]]}\n", "modified /f " + difftest.Both + " []",
			[]string{"on a new node only", "+b"},
		},
		{"one state moved", difftest.MainSLS + difftest.Commands("a b c d e"), difftest.MainSLS + difftest.Commands("b c d a e"), "modified a " + difftest.Both + " []", []string{"-before b", "+after d"}},
		{
			"a swap is reported on the edited state", difftest.MainSLS + difftest.Commands("a b"), difftest.MainSLS + "a: {cmd.run: [require: [b]]}\n" + difftest.Commands("b"),
			"modified a " + difftest.Both + " []",
			[]string{"run order"},
		},
		{"variable renamed", difftest.MainSLS + "{% set a = 1 %}/f: {file.managed: [contents: {{ a }}]}\n", difftest.MainSLS + "{% set b = 1 %}/f: {file.managed: [contents: {{ b }}]}\n", "", nil},
		{"state in another file", difftest.MainSLS + difftest.Commands("a b"), difftest.MainSLS + "include: [first]\n" + difftest.Commands("b") + "-- states/first.sls --\n" + difftest.Commands("a"), "", nil},
		{"source renamed", difftest.Chain, strings.NewReplacer("salt://c", "salt://d", "states/c", "states/d").Replace(difftest.Chain), "", nil},
		{"script renamed", difftest.MainSLS + "s: {cmd.script: [source: 'salt://a']}\n-- states/a --\nx\n", difftest.MainSLS + "s: {cmd.script: [source: 'salt://b']}\n-- states/b --\nx\n", "", nil},
		{"arguments rewritten", difftest.MainSLS + "/f: {file.managed: [mode: 644, contents: a]}\n", difftest.MainSLS + "/f: {file.managed: [contents: [a], mode: '0644']}\n", "", nil},
		{
			"a state leaves a watched file", grouped("a", "x y", "z"), grouped("a", "x", "y z"), "modified s " + difftest.Both + " []",
			[]string{"-  - cmd: y"},
		},
		{"a state joins a watched file", grouped("a", "x", "z"), grouped("a", "x y", "z"), "added y " + difftest.Both + " [s]", nil},
		{"watched file renamed", grouped("a", "x", "z"), grouped("b", "x", "z"), "", nil},
		{"requisite respelt", difftest.MainSLS + "a: cmd.run\ns: {cmd.wait: [watch: [a]]}\n", difftest.MainSLS + "a: {cmd.run: [watch_in: [cmd: s]]}\ns: cmd.wait\n", "", nil},
		{"listen_in added", difftest.MainSLS + "a: cmd.run\ns: cmd.wait\n", difftest.MainSLS + "a: {cmd.run: [listen_in: [cmd: s]]}\ns: cmd.wait\n", "modified s " + difftest.Both + " []", []string{"+listen:"}},
		{"script with arguments", difftest.MainSLS + "'salt://s now': cmd.script\n-- states/s --\none\n", "-- states/s --\ntwo\n", "modified salt://s now " + difftest.Both + " []", []string{"+two"}},
		{
			"script's variable renamed", difftest.MainSLS + "s: {cmd.script: [source: 'salt://s', template: jinja, context: {a: 1}]}\n-- states/s --\n{{ a }}\n",
			difftest.MainSLS + "s: {cmd.script: [source: 'salt://s', template: jinja, context: {b: 1}]}\n-- states/s --\n{{ b }}\n", "", nil,
		},
		{
			"contents that are a template", difftest.MainSLS + "{% raw %}/f: {file.managed: [contents: 'n={{ pillar.n }}', template: jinja, create: false]}{% endraw %}\n" +
				"-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\nn: 1\n", "-- pillar/p.sls --\nn: 2\n", "modified /f " + difftest.Both + " []",
			[]string{"+n=2"},
		},
		{
			"source on the node", difftest.MainSLS + "/f: {file.managed: [source: [/a, 'salt://s']]}\n-- states/s --\nx\n",
			difftest.MainSLS + "/f: {file.managed: [source: [/b, 'salt://s']]}\n", "modified /f " + difftest.Both + " []",
			[]string{"+  - /b"},
		},
		{
			"a node's own text emptied", difftest.MainSLS + "/f: file.managed\n", difftest.MainSLS + "/f: {file.managed: [contents: '', contents_newline: false]}\n",
			"modified /f " + difftest.Both + " []", nil,
		},
		{
			"certificate's policy", difftest.Policy("a") + difftest.MainSLS + "/c: {pki.certificate: [key: /k, policy: p]}\ns: {service.running: [watch: [/c]]}\n", difftest.Policy("b"),
			"modified /c " + difftest.Both + " [s]",
			[]string{"+    common_name: b", "top.sls.yaml has changed under certificates"},
		},
		{
			"states that fail only in a preview", difftest.MainSLS + "/f: {file.managed: [mode: 600]}\n", difftest.MainSLS + "/f: {file.managed: [mode: 600]}\n" +
				"edit: {file.line: [name: /f, content: a, mode: ensure, after: b]}\nalarm: {test.fail_without_changes: [onfail: [edit]]}\n",
			"added edit " + difftest.Both + " []\nadded alarm " + difftest.Both + " []", nil,
		},
		{"template's own path", difftest.MainSLS + "c: {cmd.run: [name: 'echo {{ tplpath }}']}\n", "", "", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			code := cli.Changes
			if c.outline == "" {
				code = cli.OK
			}
			if got := difftest.Trees(t, c.base, c.edits, "-o", "json").Expect(cli.OK).Outline(); got != c.outline {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.outline)
			}
			difftest.Trees(t, c.base, c.edits, "--exit-code").Expect(code, c.texts...)
		})
	}
}

func TestSecretsShowOnlyThatTheyChanged(t *testing.T) {
	base := difftest.MainSLS + `include: [plain]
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
		difftest.Trees(t, base+version("hunter2"), version("swordfish"), "-o", format).Expect(cli.OK, texts...)
	}
	difftest.Trees(t, base+version("hunter2"), "").Expect(cli.OK, "No changes")
	misused := difftest.MainSLS + "/f: {file.managed: [mode: {{ pillar.key|upper }}]}\n/g: {file.managed: [source: salt://{{ pillar.key|upper }}]}\n"
	difftest.Trees(t, base+version("hunter2"), misused).Expect(cli.Failed, "is not in the tree", "!HUNTER")
}

func TestFaults(t *testing.T) {
	good, broken := difftest.MainSLS+difftest.Commands("a"), difftest.MainSLS+difftest.Commands("a")+"{{ nothing }}\n"
	difftest.Trees(t, good, broken, "--exit-code").Expect(cli.Failed, "states/main.sls:2: ", "at HEAD", "!No changes", "!removed")
	difftest.Trees(t, broken, good).Expect(cli.Failed, "states/main.sls:2: ", "BASE has errors", "!No changes", "!added")
	difftest.Trees(t, difftest.Chain, "-- states/c --\n\n{{ nothing }}\n").Expect(cli.Failed, "states/c:2: ")
	difftest.Trees(t, good, "-- top.sls.yaml --\nbase: [\n").Expect(cli.Failed, "HEAD", "top.sls.yaml:")
	missing := "/f: {file.managed: [source: 'salt://missing']}\n"
	difftest.Trees(t, good, good+missing).Expect(cli.Failed, "states/main.sls:2: ")
	failing := good + missing + "/g: {file.managed: [source: 'salt://missing']}\n"
	difftest.Trees(t, failing, failing+difftest.Commands("b")).Expect(cli.OK, "states/main.sls:2: unchanged states fail on both sides, starting with /f;", "added b", "See 1 warning.")
	difftest.Trees(t, difftest.MainSLS+"a: {frob.nicated: [n: 1]}\n", difftest.MainSLS+"a: {frob.nicated: [n: 2]}\n").Expect(cli.OK, "+n: 2", "only the arguments")
}

func TestAPolicyThatTheTreeLacks(t *testing.T) {
	const certificate = difftest.MainSLS + "c: {pki.certificate: [name: /c.crt, key: /c.key, policy: %s]}\n"
	base := strings.Replace(difftest.Policy("a"), "{p:", "{kubelet:", 1) + fmt.Sprintf(certificate, "kubelet")
	difftest.Trees(t, base, fmt.Sprintf(certificate, "kubelte")).
		Expect(cli.Failed, `main.sls:1: policy: top.sls.yaml has no policy "kubelte"; did you mean "kubelet"? (at HEAD`)
	difftest.Trees(t, base, difftest.TwoRoles).Expect(cli.Failed, `has no policy "kubelet"`)
}
