package pillar_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

const messagePadding = "................................"

// messageMark, as in <pw>, stands for a message of five lines. Its plaintext is the word, with a line break for each $.
var messageMark = regexp.MustCompile(`(?m)^( *)(.*)<([\w$=]+)>`)

func withMessages(text string) string {
	return messageMark.ReplaceAllStringFunc(text, func(line string) string {
		parts := messageMark.FindStringSubmatch(line)
		lines := []string{secret.PGPBegin, "", base64.StdEncoding.EncodeToString([]byte(messagePadding + parts[3])), "=abcd", secret.PGPEnd}
		if strings.HasSuffix(parts[2], `"`) {
			return parts[1] + parts[2] + strings.Join(lines, `\n`)
		}
		return parts[1] + parts[2] + strings.Join(lines, "\n"+parts[1])
	})
}

// compileLaidOut returns the pillar of w1, with each secret shown after a !, or else the error.
func compileLaidOut(t *testing.T, settings string, files map[string]string, vouched bool) string {
	for name, text := range files {
		files[name] = withMessages(text)
	}
	keys := pillar.Keys{Trust: &pillar.Trust{Vouched: vouched}, Decrypt: func(c secret.Ciphertext) (string, error) {
		message, _ := c.PGP()
		return c.FromPGP(strings.ReplaceAll(strings.TrimPrefix(string(message), messagePadding), "$", "\n"))
	}}
	top := must.Get(treetest.FromMap(map[string]string{"top": settings + "\nbase: {}"}).File("top"))
	grains := value.NewDict("id", "w1", "roles", value.NewList("web"), "os", "Debian", "copied", withMessages(`"<pw>"`))
	data, err := keys.Compile(t.Context(), &tree.Tree{States: tree.FromList(nil), TopYAML: &top, Pillar: treetest.FromMap(files)}, grains, nil, render.NewCache())
	if err != nil {
		return err.Error()
	}
	return value.Repr(value.MapScalars(data, func(v value.Value) value.Value {
		if s, ok := v.(value.Secret); ok {
			return "!" + s.Reveal()
		}
		return v
	}))
}

func wantIn(t *testing.T, input, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s\ngives %s\nwant  %s", input, got, want)
	}
}

func TestTheGPGRenderer(t *testing.T) {
	for sls, want := range map[string]string{
		"#!yaml|gpg\na: |\n  <pw$>\nb: 1":                                         "{'a': '!pw', 'b': 1}",
		"#!jinja | yaml | gpg\na:\n- |-\n  <x$y$>\n- {{ 1 + 1 }}":                 `{'a': ['!x\ny', 2]}`,
		"#!yaml|gpg\na: \"<pw>\"":                                                 "{'a': '!pw'}",
		"#!yaml|gpg\na: |\n  user\n  pass: <pw>\n  <more>\n  end\n":               `{'a': '!user\npass: pw\nmore\nend'}`,
		"#!gpg|yaml\na: |\n  <pw$>\nb: <word>\nc: !!binary |\n  <AAE=$>":          `{'a': '!pw\n', 'b': '!word', 'c': '!\x00\x01'}`,
		"#!jinja|yaml|gpg\n{% import_yaml 'more.yaml' as m %}a: {{ m.k | json }}": "{'a': '!kept'}",
		"#!yaml|gpg\na:\n  b: |\n    <pw>\n  c: ]":                                "main.sls:9",
		"a: |\n  <pw>":                                          "main.sls:1: a PGP message is not decrypted here",
		"#!gpg|yaml\n<pw>":                                      "cannot be the whole file",
		"#!yaml|gpg\na: " + secret.PGPBegin:                     "main.sls:2: the PGP message is damaged",
		"#!yaml|gpg\na: \"<pw>tail\"":                           "damaged",
		"#!jinja|yaml|gpg\na: {{ grains.copied }}\nb: \"<pw>\"": "not written out whole in a pillar file",
		"#!jinja|yaml|gpg\n{% if grains.os == 'Debian' %}\na: |\n  <pw>\n{% endif %}": "gets only through its grain os",
		"#!jinja|yaml|gpg\n{% if 'web' in grains.roles %}\na: |\n  <pw>\n{% endif %}": "{'a': '!pw'}",
	} {
		files := func(sls string) map[string]string {
			return map[string]string{"top.sls": "base: {'*': [main]}", "main.sls": sls, "more.yaml": "k: |\n  <kept>\n"}
		}
		wantIn(t, sls, compileLaidOut(t, "", files(sls), true), want)
		windows := "\ufeff" + strings.ReplaceAll(withMessages(sls), "\n", "\r\n")
		wantIn(t, fmt.Sprintf("%q", windows), compileLaidOut(t, "", files(windows), true), want)
	}
}

func TestMergeLists(t *testing.T) {
	for settings, want := range map[string]string{
		"": "{'l': [3, 1]}", "pillar_merge_lists: true": "{'l': [0, 1, 2, 3]}", "pillar_merge_lists: often": "must be true or false",
	} {
		files := map[string]string{"top.sls": "base: {'*': [a, b]}", "a.sls": "include: [c]\nl: [1, 2]", "b.sls": "l: [3, 1]", "c.sls": "l: [0]"}
		wantIn(t, settings, compileLaidOut(t, settings, files, true), want)
	}
}

func TestFileExists(t *testing.T) {
	files := map[string]string{
		"top.sls":   "base:\n  '*':\n{% for name in [grains.id, 'other'] if salt['pillar.file_exists']('by/' ~ name ~ '.sls', saltenv=saltenv) %}\n  - by.{{ name }}\n{% endfor %}",
		"by/w1.sls": "folder: {{ salt['pillar.file_exists']('by') }}\npw: !secret word",
	}
	must.Equal(t, "the pillar", compileLaidOut(t, "", files, true), "{'folder': False, 'pw': '!word'}")
}

func TestFileTree(t *testing.T) {
	const groups = "nodegroups: {webs: 'role:web', dbs: 'role:db', debs: 'G@os:Debian'}\npillar_file_tree: "
	for _, c := range []struct {
		settings string
		files    map[string]string
		want     string
	}{
		{"{root_dir: ft, keep_newline: ['*.pem']}", map[string]string{
			"top.sls": "base: {'*': [a]}", "a.sls": "f: {a: sls, z: sls}", "ft/nodegroups/webs/f/a": "group\n", "ft/nodegroups/webs/f/b": "group\n\n",
			"ft/nodegroups/dbs/f/c": "db", "ft/hosts/w1/f/a": "{{ host }}\n", "ft/hosts/w1/f/k.pem": "pem\n", "ft/hosts/w10/f/d": "other",
		}, `{'f': {'a': '{{ host }}', 'z': 'sls', 'b': 'group\n', 'k.pem': 'pem\n'}}`},
		{"{template: true}", map[string]string{"hosts/w1/a": "k: {{ grains.id }}\n", "hosts/w1/b": "#!jinja\n{{ 1 }}\n", "hosts/w1/c": "#!gpg\n<pw$>\n"},
			"{'a': {'k': 'w1'}, 'b': '1', 'c': '!pw'}"},
		{"{template: true}", map[string]string{"nodegroups/webs/c": "#!gpg\n<pw>\n"}, "{'c': '!pw'}"},
		{"{template: true}", map[string]string{"nodegroups/debs/c": "#!gpg\n<pw>\n"}, "nodegroups/debs/c:1: the pillar key c is a secret that w1 gets only through"},
		{"{}", map[string]string{"hosts/w1/c": "<pw>\n"}, "set `template: true`"},
		{"{root_dir: none}", map[string]string{"hosts/w1/c": "x"}, "no files in the folder"},
	} {
		wantIn(t, c.settings, compileLaidOut(t, groups+c.settings, c.files, true), c.want)
	}
	unvouched := compileLaidOut(t, groups+"{template: true}", map[string]string{"hosts/w1/c": "#!gpg\n<pw>\n"}, false)
	wantIn(t, "a node that has chosen its ID", unvouched, "goes by ID")
	wantIn(t, "a folder outside", compileLaidOut(t, groups+"{root_dir: /srv}", map[string]string{"top.sls": "base: {}"}, true), "within the pillar folder")
}
