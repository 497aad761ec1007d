package file_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/test/statetest"
)

func managed(arguments string) string { return "file.managed: [name: $DIR/f, " + arguments + "]" }

func TestManagedWritesTheRightBytes(t *testing.T) {
	const image = "\x89PNG\r\n\x00{{\xff"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("a")))
	check(t, map[string]example{
		"binary contents":    {state: managed("contents: !!binary /w0KAP4="), after: files{"f": "0644 \xff\r\n\x00\xfe"}},
		"binary as template": {state: managed("contents: !!binary /w==, template: jinja"), refusal: "cannot be a template"},
		"Latin-1":            {state: managed("contents: é, encoding: latin-1"), after: files{"f": "0644 \xe9\n"}},
		"not ASCII":          {state: managed("contents: é, encoding: ascii"), refusal: "ascii"},
		"encoded template":   {state: managed("source: 'salt://s', template: jinja, encoding: latin-1"), tree: files{"s": "é"}, after: files{"f": "0644 \xe9"}},
		"encoded source":     {state: managed("source: 'salt://s', encoding: latin-1"), tree: files{"s": "\xe9"}, after: files{"f": "0644 \xe9"}},
		"unencoded source":   {state: managed("source: 'salt://s', encoding: latin-1"), tree: files{"s": "é"}, refusal: "set template: jinja"},
		"binary source":      {state: managed("source: 'salt://s', template: jinja"), tree: files{"s": image}, after: files{"f": "0644 " + image}},
		"Latin-1 template":   {state: managed("source: 'salt://s', template: jinja"), tree: files{"s": "\xe9 {{ 1 }}"}, refusal: "not valid UTF-8"},
		"UTF-16 template":    {state: managed("source: 'salt://s', template: jinja"), tree: files{"s": "\xff\xfe{\x00{\x001\x00}\x00}\x00"}, refusal: "UTF-16"},
		"tpldir": {state: managed("source: 'salt://a/b/s', template: jinja"), tree: files{"a/b/s": "{{ tpldir }} {{ tpldot }} {{ tplfile }}"},
			after: files{"f": "0644 a/b a.b a/b/s"}},
		"its own template":  {state: managed("source: $DIR/l, template: jinja"), before: files{"f": "0644 {{ 1 }}", "l": "-> f"}, refusal: "replaced by its output"},
		"an escaped name":   {state: managed("source: 'salt://|a?b&c'"), tree: files{"a?b&c": "a"}, after: files{"f": "0644 a"}},
		"base":              {state: managed("source: 'salt://s?saltenv=base'"), tree: files{"s": "a"}, after: files{"f": "0644 a"}},
		"not base":          {state: managed("source: 'salt://s?env=prod'"), tree: files{"s": "a"}, refusal: "prod"},
		"a checked source":  {state: managed("source: 'salt://s', source_hash: " + sum), tree: files{"s": "a"}, after: files{"f": "0644 a"}},
		"an altered source": {state: managed("source: 'salt://s', source_hash: " + sum), tree: files{"s": "b"}, refusal: "has the checksum"},
		"listed by the name": {state: managed("source: 'salt://s', source_hash: 'salt://SUMS'"),
			tree: files{"s": "a", "SUMS": strings.Repeat("0", 64) + "  other\n" + sum + "  f\n"}, after: files{"f": "0644 a"}},
		"check_cmd sees the mode":  {state: managed("contents: a, mode: 750, check_cmd: test -x"), after: files{"f": "0750 a\n"}},
		"and that of the old file": {state: managed("contents: a, check_cmd: test -x"), before: files{"f": "0700 "}, after: files{"f": "0700 a\n"}},
		"but no one else sees a hidden file": {state: managed(`contents: a, mode: 644, show_changes: False, check_cmd: 'sh -c ''test $(stat -c %a ${0%/*}) = 700'''`),
			after: files{"f": "0644 a\n"}},
	})
}

func TestRecurseTakesTheArgumentsOfAFile(t *testing.T) {
	tree := files{"s/a": "{{ mode }}", "s/b": "\x00{{\xff"}
	recurse := func(arguments string) string {
		return "file.recurse: [name: $DIR/t, source: 'salt://s', " + arguments + "]"
	}
	check(t, map[string]example{
		"an image":          {state: recurse("template: jinja, file_mode: 640"), tree: tree, after: files{"t": "0755/", "t/a": "0640 0640", "t/b": "0640 \x00{{\xff"}},
		"mode":              {state: recurse("mode: 600, template: jinja"), tree: tree, refusal: "file_mode and dir_mode"},
		"check_cmd follows": {state: recurse("include_pat: a, check_cmd: test -f $DIR/t/a"), tree: tree, after: files{"t": "0755/", "t/a": "0644 {{ mode }}"}},
		"create":            {state: recurse("create: False"), tree: tree, before: files{"t/a": "0644 "}, after: files{"t": "0755/", "t/a": "0644 {{ mode }}"}},
		"a link": {state: recurse("follow_symlinks: False, include_pat: a"), tree: tree, before: files{"t/a": "-> ../f", "f": "0644 "},
			after: files{"t": "0755/", "t/a": "0644 {{ mode }}", "f": "0644 "}},
		"replace keeps a folder": {state: recurse("clean: True, replace: False"), tree: tree, before: files{"t/a/f": "0644 "}, refusal: "is a folder"},
	})
}

func TestLinksFoldersAndCopies(t *testing.T) {
	check(t, map[string]example{
		"atomic":              {state: "file.symlink: [name: $DIR/l, target: t, atomic: True]", before: files{"l": "0644 "}, after: files{"l": "-> t"}},
		"atomic and a folder": {state: "file.symlink: [name: $DIR/l, target: t, atomic: True]", before: files{"l/f": "0644 "}, refusal: "set force"},
		"force and a link":    {state: "file.directory: [name: $DIR/l, force: True]", before: files{"l": "-> d", "d": "0700/"}, after: files{"l": "0755/", "d": "0700/"}},
		"nothing to recurse":  {state: "file.directory: [name: $DIR/d, recurse: [mode, ignore_files, ignore_dirs]]", refusal: "leave nothing"},
		"a copy's parents": {state: "file.copy: [name: $DIR/d/b, source: $DIR/a, makedirs: True]", before: files{"a": "0640 a"},
			after: files{"a": "0640 a", "d": "0750/", "d/b": "0640 a"}},
	})
}

func TestSerializers(t *testing.T) {
	serialize := func(arguments, before, after string) example {
		e := example{state: "file.serialize: [name: $DIR/f, " + arguments + "]", after: files{"f": "0644 " + after}}
		if before != "" {
			e.before = files{"f": "0644 " + before}
		}
		return e
	}
	const kept = "big: 18446744073709551615\nday: 2020-01-02\nquoted: '0440'\n"
	check(t, map[string]example{
		"YAML's options": serialize("dataset: {z: {b: é}, a: 1}, serializer_opts: [indent: 4, explicit_start: True, explicit_end: True, sort_keys: False, allow_unicode: False]",
			"", "---\nz:\n    b: \"\\xE9\"\na: 1\n...\n"),
		"YAML's values":  serialize("dataset: {z: 1}, merge_if_exists: True", kept+"read: 0440\nraw: !!binary /v37+g==\n", kept+"raw: !!binary |\n  /v37+g==\nread: 288\nz: 1\n"),
		"JSON's options": serialize("dataset: {a: [1, é]}, serializer: json, serializer_opts: [indent: null, ensure_ascii: True]", "", `{"a": [1,"\u00e9"]}`+"\n"),
		"JSON's values": serialize("dataset: {80: b}, serializer: json, merge_if_exists: True", `{"80": "a", "n": 18446744073709551615}`,
			"{\n  \"80\": \"b\",\n  \"n\": 18446744073709551615\n}\n"),
		"INI": serialize("dataset: {s: {Port: 81}, DEFAULT: {d: 1}}, serializer: configparser, merge_if_exists: True",
			"\ufeff; c\r\n[s]\r\nPORT: 80\r\nm = 5%\r\n  b\r\n", "[DEFAULT]\nd = 1\n\n[s]\nport = 81\nm = 5%\n\tb\n\n\n"),
		"Latin-1":        serialize("dataset: {b: é}, encoding: latin-1, merge_if_exists: True", "a: \xe8\n", "a: \xe8\nb: \xe9\n"),
		"damaged INI":    {state: "file.serialize: [name: $DIR/f, serializer: configparser, dataset: {s: {}}, merge_if_exists: True]", before: files{"f": "0644 [s]\nx\n"}, refusal: "$DIR/f:2"},
		"binary in JSON": {state: "file.serialize: [name: $DIR/f, serializer: json, dataset: [!!binary /w==]]", refusal: "Base64"},
		"another option": {state: "file.serialize: [name: $DIR/f, dataset: {a: 1}, serializer_opts: [canonical: True]]", refusal: "canonical is not supported"},
	})
}

func TestTidied(t *testing.T) {
	for arguments, left := range map[string]string{
		"age: 5":                         "big d d/keep new",
		"age: 5, time_comparison: mtime": "big d d/keep new",
		"size: 1k":                       "d d/keep d/old new",
		"age: 5, size: 1kB":              "d d/keep new",
		"matches: [d], rmdirs: True":     "big new",
		"exclude: [keep], rmdirs: True":  "d d/keep",
		"matches: ['.*/d/[a-z]+$'], full_path_match: True": "big d new",
		"age: 5, size: 1, age_size_logical_operator: and":  "big d d/keep new",
	} {
		node := statetest.New(t, "x: {file.tidied: [name: $DIR, "+arguments+"]}")
		node.Seed(files{"big": "0644 " + strings.Repeat("x", 1024), "new": "0644 ", "d/old": "0644 x", "d/keep": "0644 "})
		then := time.Now().AddDate(0, 0, -5)
		if err := os.Chtimes(filepath.Join(node.Dir, "d/old"), then, then); err != nil {
			t.Fatal(err)
		}
		node.Apply("changed x") // Converges reads the files, which makes them new by atime
		node.Apply("ok x")
		if got := strings.Join(slices.Sorted(maps.Keys(node.Files())), " "); got != left {
			t.Errorf("%s: left %s, want %s", arguments, got, left)
		}
	}
	for arguments, want := range map[string]string{"size: many": "want a size", "time_comparison: btime": "want atime", "followlinks: True": "followlinks", "matches: ['(']": "matches"} {
		statetest.New(t, "x: {file.tidied: [name: $DIR, "+arguments+"]}").Refuses(want)
	}
}

func TestTouchHeedsTheTimeOfAccess(t *testing.T) {
	node := statetest.New(t, "a: {file.touch: [name: $DIR/f, mtime: 5, atime: 5]}\nb: {file.touch: [name: $DIR/f, mtime: 5, atime: 7]}")
	node.Apply("changed a", "changed b")
}
