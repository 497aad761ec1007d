package file_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

func TestNewFileFromASecretIsPrivate(t *testing.T) {
	node := statetest.New(t, `
private-pillar: {file.managed: [name: $DIR/private-pillar, contents_pillar: pw]}
private-inline: {file.managed: [name: $DIR/private-inline, contents: 'pw={{ pillar.pw }}']}
private-hash: {file.managed: [name: $DIR/private-hash, contents: '{{ pillar.pw | sha256 }}']}
private-piece: {file.managed: [name: $DIR/private-piece, contents: '{{ pillar.pw[2:] }}']}
private-template: {file.managed: [name: $DIR/private-template, source: salt://d/private-t, template: jinja]}
private-context: {file.managed: [name: $DIR/private-context, contents: '{{ "{{ x }}" }}', template: jinja, context: {x: {{ pillar.pw }}}]}
private-data: {file.serialize: [name: $DIR/private-data, dataset: {a: {{ pillar.pw }}}]}
private-append: {file.append: [name: $DIR/private-append, text: {{ pillar.pw }}]}
private-line: {file.line: [name: $DIR/private-line, content: {{ pillar.pw }}, mode: insert, location: end, create: True]}
private-key: {file.keyvalue: [name: $DIR/private-key, key: a, value: {{ pillar.pw }}, create_if_missing: True]}
private-ini: {ini.options_present: [name: $DIR/private-ini, sections: {a: {{ pillar.pw }}}, encoding: utf-16]}
private-decode: {file.decode: [name: $DIR/private-decode, encoded_data: {{ pillar.blob }}]}
private-copy: {file.copy: [name: $DIR/private-copy, source: $DIR/private-pillar]}
private-source: {file.managed: [name: $DIR/private-source, source: $DIR/private-hash]}
folder: {file.recurse: [name: $DIR, source: salt://d, template: jinja]}
open-text: {file.managed: [name: $DIR/open-text, contents: 'server backend1 9f86d081884c7d659a2f']}
open-values: {file.managed: [name: $DIR/open-values, contents: "it's \"{{ grains.id }}\"\nin\t{{ pillar.dir }}/x"]}
open-folded:
  file.managed:
    - name: $DIR/open-folded
    - contents: >
        one line
        of prose
open-data: {file.serialize: [name: $DIR/open-data, dataset: {a: [1, true, {{ grains.id }}]}]}
private-url: {file.managed: [name: $DIR/private-url, contents: 'pg://u:{{ pillar.short | urlencode }}@h']}
private-json: {file.serialize: [name: $DIR/private-json, serializer: json, dataset: {k: {{ pillar.short | json }}}]}
private-prose: {file.managed: [name: $DIR/private-prose, contents: 'Say {{ pillar.phrase | title | replace("-", " and ") }}.']}
private-passed: {file.managed: [name: $DIR/private-passed, contents: '{{ "{{ x }}" }}', template: jinja, context: {x: {{ pillar.phrase[:3] }}}]}
open-context: {file.managed: [name: $DIR/open-context, source: salt://d/z-open, template: jinja, context: {x: {{ pillar.pw }}}]}
open-source: {file.managed: [name: $DIR/open-source, source: $DIR/open-text]}
open-mode: {file.managed: [name: $DIR/open-mode, contents_pillar: pw, mode: 644]}
open-existing: {file.managed: [name: $DIR/open-existing, contents_pillar: pw]}`)
	node.Job.Pillar.Set("pw", value.NewSecret("q8Zr4vTn2LxW"))
	node.Job.Pillar.Set("blob", value.NewSecret("b3BlbiBzZXNhbWU="))
	node.Job.Pillar.Set("short", value.NewSecret(`a"b1`))
	node.Job.Pillar.Set("phrase", value.NewSecret("red-fox-ran"))
	node.Put("d/private-t", "{{ pillar.pw }}\n")
	node.Put("d/z-open", "worker{{ 10 }}\n")
	node.Seed(map[string]string{"open-existing": "0644 old"})
	node.Converges()
	for name, file := range node.Files() {
		if want := map[bool]string{true: "0600", false: "0644"}[strings.HasPrefix(name, "private")]; file[:4] != want {
			t.Errorf("%s is %s, want %s", name, file[:4], want)
		}
	}
}

func TestNewFileWithAPrivateKeyIsPrivate(t *testing.T) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	node := statetest.New(t, "x: {file.managed: [name: $DIR/key, contents_pillar: key]}")
	node.Job.Pillar.Set("key", key)
	node.Converges()
	node.ExpectFiles(map[string]string{"key": "0600 " + key})
}

var everyEdit = []string{
	"file.append: [text: x", "file.prepend: [text: x", "file.replace: [pattern: a, repl: b", "file.comment: [regex: a",
	"file.uncomment: [regex: a", "file.line: [mode: delete, match: a", "file.blockreplace: [append_if_not_found: True",
	"file.keyvalue: [key: a, value: b", "ini.options_present: [sections: {a: b}",
}

func TestEditsRefuseWhatIsNotText(t *testing.T) {
	for _, edit := range everyEdit {
		for _, data := range []string{"\xff\xfea\x00\n\x00", "\xfe\xff\x4e\x2d", "a\x00b\n"} {
			node := statetest.New(t, "x: {"+edit+", name: $DIR/f]}")
			node.Seed(map[string]string{"f": "0644 " + data})
			node.Refuses("UTF-16")
		}
	}
}

func TestEditInAGivenEncoding(t *testing.T) {
	sls := func(encoding, text string) string {
		return "x: {ini.options_present: [name: $DIR/f, sections: {a: " + text + "}, encoding: " + encoding + "]}"
	}
	statetest.Edits(t, statetest.New, "f", map[string]statetest.Edit{
		"utf-16":    {SLS: sls("utf_16", "é"), Before: "\xff\xfea\x00=\x001\x00", After: "\xff\xfea\x00=\x00\xe9\x00"},
		"latin-1":   {SLS: sls("latin-1", "é"), Before: "a=1\n", After: "a=\xe9\n"},
		"cp1252":    {SLS: sls("CP1252", "€"), Before: "a=\x80\n"},
		"lacking":   {SLS: sls("ascii", "é"), Before: "a=1\n", Refusal: "line 1 has a character that ascii lacks"},
		"different": {SLS: sls("utf-16", "b"), Before: "a=1\n", Refusal: "not written in utf-16"},
		"unknown":   {SLS: sls("klingon", "b"), Before: "a=1\n", Refusal: "not a known encoding"},
	})
}

func TestDiffOfLatin1(t *testing.T) {
	node := statetest.New(t, "x: {file.replace: [name: $DIR/f, pattern: '1', repl: '2', show_changes: True]}")
	node.Seed(map[string]string{"f": "0644 # caf\xe9\nport = 1\n"})
	if said := statetest.Describe(node.Converges()); !strings.Contains(said, " # caf\\xe9\n-port = 1\n+port = 2\n") {
		t.Error(said)
	}
}

func TestTimeLimitEndsAnEdit(t *testing.T) {
	for _, edit := range []string{
		"file.replace: [pattern: '^(a+)+$|!', repl: x", "file.comment: [regex: '^(a+)+$'", "file.line: [mode: delete, match: '^(a+)+$'",
		"file.blockreplace: [insert_after_match: '^(a+)+$'",
	} {
		node := statetest.New(t, "x: {"+edit+", name: $DIR/f]}")
		node.Job.Timeout = 100 * time.Millisecond
		node.Seed(map[string]string{"f": "0644 " + strings.Repeat("aaaaaaaaaaaaaaaaa!\n", 20000)})
		started := time.Now()
		if said := statetest.Describe(node.Apply("failed x")); !strings.Contains(said, "time") || time.Since(started) > 10*time.Second {
			t.Errorf("%s: after %v: %s", edit, time.Since(started), said)
		}
	}
}

func TestTildeIsAHome(t *testing.T) {
	node := statetest.Staged(t, `
a: {file.append: [name: ~app/a, text: x]}
b: {file.append: [name: ~/b, text: x]}`)
	passwd := "0644 app:x:5:5::/srv/app:/bin/sh\n"
	node.Seed(map[string]string{"etc/passwd": passwd})
	node.Converges()
	if files := node.Files(); files["srv/app/a"] != "0644 x\n" || files["root/b"] != "0644 x\n" {
		t.Error(files)
	}
	statetest.New(t, "x: {file.append: [name: ~no-such-user/a, text: x]}").Refuses("the user no-such-user does not exist")
}

// The programs are stand-ins: this shows which paths are handed to restorecon, not what a policy makes of them.
func TestNewPathsGetTheirSELinuxLabel(t *testing.T) {
	node := statetest.New(t, `
new: {file.managed: [name: $DIR/d/new, contents: x, makedirs: True]}
old: {file.managed: [name: $DIR/old, contents: x]}`)
	log := filepath.Join(t.TempDir(), "log")
	node.Seed(map[string]string{"old": "0644 y"})
	node.Program("selinuxenabled", "exit 0")
	node.Program("restorecon", `shift; ls -d "$@" >> `+log)
	node.Converges()
	if got, err := os.ReadFile(log); string(got) != node.Expand("$DIR/d\n$DIR/d/new\n") {
		t.Errorf("labelled %q, %v", got, err)
	}

	node.Program("restorecon", "exit 1")
	node.Put("main.sls", "x: {file.managed: [name: $DIR/a]}")
	node.Apply("failed x")
	node.Program("selinuxenabled", "exit 1")
	node.Put("main.sls", "x: {file.managed: [name: $DIR/b]}")
	node.Apply("changed x")
}
