package file_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"kmaster/test/statetest"
)

type files = map[string]string

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	os.Exit(m.Run())
}

// example is a state that either converges from before to after, or refuses and changes nothing.
type example struct {
	state         string
	tree          files
	before, after files
	refusal       string
}

func check(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, "x:\n  "+e.state)
			for path, text := range e.tree {
				node.Put(path, text)
			}
			node.Seed(e.before)
			if e.refusal != "" {
				node.Refuses(e.refusal)
				return
			}
			node.Converges()
			node.ExpectFiles(e.after)
		})
	}
}

func TestManaged(t *testing.T) {
	check(t, map[string]example{
		"through a link": {state: "file.managed: [name: $DIR/l, contents: new]",
			before: files{"l": "-> f", "f": "0600 old"}, after: files{"l": "-> f", "f": "0600 new\n"}},
		"over a link": {state: "file.managed: [name: $DIR/l, contents: new, follow_symlinks: False]",
			before: files{"l": "-> f", "f": "0600 old"}, after: files{"l": "0644 new\n", "f": "0600 old"}},
		"bytes as they are": {state: "file.managed: [name: $DIR/f, source: 'salt://raw']",
			tree: files{"raw": "\ufeff{{ x }}\r\n\x00\xff"}, after: files{"f": "0644 \ufeff{{ x }}\r\n\x00\xff"}},
		"templated contents": {state: "file.managed: [name: $DIR/f, contents: \"{{ '{{ a }}' }}\", template: jinja, defaults: {a: 1}]",
			after: files{"f": "0644 1\n"}},
		"a grain":                  {state: "file.managed: [name: $DIR/f, contents_grains: id]", after: files{"f": "0644 node1\n"}},
		"Salt drops an empty item": {state: "file.managed: [name: $DIR/f, contents: [a, '', b]]", after: files{"f": "0644 a\nb\n"}},
		"umask":                    {state: "file.managed: [name: $DIR/d/f, makedirs: True, umask: '077']", after: files{"d": "0700/", "d/f": "0600 "}},
		"mode keep":                {state: "file.managed: [name: $DIR/f, source: $DIR/s, mode: keep]", before: files{"s": "0751 x"}, after: files{"s": "0751 x", "f": "0751 x"}},
		"a folder":                 {state: "file.managed: [name: $DIR/d, contents: x]", before: files{"d": "0755/"}, refusal: "is a folder"},
		"two origins":              {state: "file.managed: [name: $DIR/f, contents: x, source: 'salt://s']", refusal: "only one of"},
		"relative":                 {state: "file.managed: [name: etc/f]", refusal: "not an absolute path"},
		"no such key":              {state: "file.managed: [name: $DIR/f, contents_pillar: 'a:b']", refusal: "a:b is not set"},
		"a mapping":                {state: "file.managed: [name: $DIR/f, contents: {a: 1}]", refusal: "file.serialize"},
		"no such user":             {state: "file.managed: [name: $DIR/f, user: no-such-user]", refusal: "user no-such-user does not exist"},
		"mako":                     {state: "file.managed: [name: $DIR/f, contents: x, template: mako]", refusal: "mako is not supported"},
		"a template's fault": {state: "file.managed: [name: $DIR/f, source: 'salt://t', template: jinja]",
			tree: files{"t": "a\n{{ nope }}"}, refusal: "states/t:2"},
		"check_cmd": {state: "file.managed: [name: $DIR/f, contents: bad, check_cmd: grep -q good]", refusal: "was refused"},
	})
}

func TestAChangeIsCaughtThoughSizeAndTimeAreTheSame(t *testing.T) {
	node := statetest.New(t, "x: {file.managed: [name: $DIR/f, contents: aaa]}")
	then := time.Unix(1e9, 0)
	for _, c := range []struct{ text, status string }{{"aaa", "ok x"}, {"aab", "changed x"}} {
		node.Seed(files{"f": "0644 " + c.text + "\n"})
		if err := os.Chtimes(filepath.Join(node.Dir, "f"), then, then); err != nil {
			t.Fatal(err)
		}
		node.Apply(c.status)
	}
}

func TestDiffs(t *testing.T) {
	node := statetest.New(t, `
shown: {file.managed: [name: $DIR/shown, contents: new]}
hidden: {file.managed: [name: $DIR/hidden, contents: new, show_changes: False]}
private: {file.managed: [name: $DIR/private, contents: new, mode: 600]}
binary: {file.managed: [name: $DIR/binary, contents: new]}`)
	node.Seed(files{"shown": "0644 old\n", "hidden": "0644 old\n", "binary": "0644 \x00"})
	want := []string{"--- $DIR/shown\n+++ $DIR/shown\n@@ -1 +1 @@\n-old\n+new\n", "<show_changes=False>", "New file", "Replace binary file"}
	for i, s := range node.Converges().States {
		if s.Changes["diff"] != node.Expand(want[i]) {
			t.Errorf("%s: %q", s.ID, s.Changes["diff"])
		}
	}
}

func TestBackupsGoToTheDataFolder(t *testing.T) {
	node := statetest.New(t, `
a: {file.managed: [name: $DIR/a, contents: new, backup: minion]}
b: {file.replace: [name: $DIR/b, pattern: old, repl: new]}`)
	node.Seed(files{"a": "0644 old a\n", "b": "0644 old b\n"})
	node.Converges()
	node.ExpectFiles(files{"a": "0644 new\n", "b": "0644 new b\n"})
	node.Dir = filepath.Join(node.Job.DataDir, "file_backup", node.Dir)
	kept := files{}
	for name, entry := range node.Files() {
		kept[strings.Split(name, "_")[0]] = entry
	}
	if !maps.Equal(kept, files{"a": "0600 old a\n", "b": "0600 old b\n"}) {
		t.Errorf("backups: %q", kept)
	}
}

func TestDirectory(t *testing.T) {
	check(t, map[string]example{
		"parents":   {state: "file.directory: [name: $DIR/a/b/, mode: 2750, makedirs: True]", after: files{"a": "2750/", "a/b": "2750/"}},
		"no parent": {state: "file.directory: [name: $DIR/a/b]", refusal: "set makedirs"},
		"a file":    {state: "file.directory: [name: $DIR/a]", before: files{"a": "0644 x"}, refusal: "is a file"},
		"backupname": {state: "file.directory: [name: $DIR/a, backupname: $DIR/old]",
			before: files{"a": "0644 x"}, after: files{"a": "0755/", "old": "0644 x"}},
		"recurse": {state: "file.directory: [name: $DIR/a, dir_mode: 750, file_mode: 640, recurse: [mode], max_depth: 1]",
			before: files{"a/f": "0644 ", "a/d/g": "0644 ", "a/l": "-> ../out", "out": "0644 "},
			after:  files{"a": "0750/", "a/f": "0640 ", "a/d": "0750/", "a/d/g": "0644 ", "a/l": "-> ../out", "out": "0644 "}},
		"clean": {state: "file.directory: [name: $DIR/a, clean: True, exclude_pat: 'E@\\.keep$', require: [file: kept]]\n" +
			"kept: {file.managed: [name: $DIR/a/d/kept, makedirs: True]}",
			before: files{"a/stale": "0644 ", "a/d/stale": "0644 ", "a/e/x.keep": "0644 ", "a/e/y": "0644 ", "a/l": "-> ../out", "out/f": "0644 "},
			after:  files{"a": "0755/", "a/d": "0755/", "a/d/kept": "0644 ", "a/e": "0755/", "a/e/x.keep": "0644 ", "out": "0755/", "out/f": "0644 "}},
	})
}

func TestRecurse(t *testing.T) {
	tree := files{"s/a.conf": "a", "s/b.txt": "b", "s/d/c.conf": "c"}
	check(t, map[string]example{
		"patterns": {state: "file.recurse: [name: $DIR/t, source: ['salt://none', 'salt://s'], include_pat: '*.conf', exclude_pat: 'E@^a']", tree: tree,
			after: files{"t": "0755/", "t/d": "0755/", "t/d/c.conf": "0644 c"}},
		"depth and replace": {state: "file.recurse: [name: $DIR/t, source: 'salt://s/', maxdepth: 0, replace: False]", tree: tree,
			before: files{"t/a.conf": "0644 mine"}, after: files{"t": "0755/", "t/a.conf": "0644 mine", "t/b.txt": "0644 b"}},
		"clean swaps kinds": {state: "file.recurse: [name: $DIR/t, source: 'salt://s', clean: True]", tree: tree,
			before: files{"t/a.conf/x": "0644 ", "t/d": "0644 "},
			after:  files{"t": "0755/", "t/a.conf": "0644 a", "t/b.txt": "0644 b", "t/d": "0755/", "t/d/c.conf": "0644 c"}},
		"no source": {state: "file.recurse: [name: $DIR/t, source: 'salt://none', clean: True]", before: files{"t/f": "0644 "}, refusal: "no folder"},
	})
}

func TestSymlinkAndAbsent(t *testing.T) {
	check(t, map[string]example{
		"retarget":      {state: "file.symlink: [name: $DIR/l, target: new]", before: files{"l": "-> old"}, after: files{"l": "-> new"}},
		"over a folder": {state: "file.symlink: [name: $DIR/l, target: t, force: True]", before: files{"l/f": "0644 "}, after: files{"l": "-> t"}},
		"only the link": {state: "file.absent: [name: $DIR/l/]", before: files{"l": "-> d", "d/f": "0644 "}, after: files{"d": "0755/", "d/f": "0644 "}},
	})
	staged := statetest.New(t, "x: {file.absent: [name: /]}")
	staged.Job.Root = staged.Dir
	staged.Refuses("refusing to remove /")
}

func TestEdits(t *testing.T) {
	check(t, map[string]example{
		"lookahead and flags":     edit(`file.replace: [name: $DIR/f, pattern: '^a(?=\d)', repl: b, flags: [ignorecase, MULTILINE]]`, "A1\nax\na2", "b1\nax\nb2"),
		"not UTF-8":               edit(`file.replace: [name: $DIR/f, pattern: old, repl: new]`, "caf\xe9 old \xff\n", "caf\xe9 new \xff\n"),
		"prepend once":            edit(`file.replace: [name: $DIR/f, pattern: nope, repl: top, prepend_if_not_found: True]`, "\ufeffx\r\n", "\ufefftop\r\nx\r\n"),
		"append any spacing":      edit(`file.append: [name: $DIR/f, text: ['a = 1', 'b = 2']]`, "  a=1\r\nlast", "  a=1\r\nlast\r\nb = 2\r\n"),
		"append a part of a line": edit(`file.append: [name: $DIR/f, text: 'X11 no']`, "#X11 no\n", "#X11 no\nX11 no\n"),
		"append exactly":          edit(`file.append: [name: $DIR/f, text: 'a+(b)', ignore_whitespace: False]`, "", "a+(b)\n"),
		"block":                   edit(`file.blockreplace: [name: $DIR/f, marker_start: '#<', marker_end: '#>', content: "x\ny"]`, "a\n#< mine\nold\n#>\nb", "a\n#< mine\nx\ny\n#>\nb"),
		"new block":               edit(`file.blockreplace: [name: $DIR/f, marker_start: '#<', marker_end: '#>', content: x, insert_after_match: '^a']`, "a\r\nb\r\n", "a\r\n#<\r\nx\r\n#>\r\nb\r\n"),
		"open block":              {state: `file.blockreplace: [name: $DIR/f, marker_start: '#<', marker_end: '#>']`, before: files{"f": "0644 #<\nrest\n"}, refusal: "no marker_end"},
		"no file":                 {state: `file.replace: [name: $DIR/f, pattern: a, repl: b]`, refusal: "does not exist"},
		"bad pattern":             {state: `file.replace: [name: $DIR/f, pattern: '(', repl: b]`, before: files{"f": "0644 "}, refusal: "main.sls:2: pattern"},
		"append a source":         {state: `file.append: [name: $DIR/f, source: 'salt://t', context: {n: 2}]`, tree: files{"t": "n={{ n }}\n"}, after: files{"f": "0644 n=2\n"}},
	})
}

func TestSerialize(t *testing.T) {
	check(t, map[string]example{
		"yaml": {state: "file.serialize: [name: $DIR/f, dataset: {b: [1, 'no'], a: {c: null}}]", after: files{"f": "0644 a:\n  c: null\nb:\n- 1\n- 'no'\n"}},
		"merge": {state: "file.serialize: [name: $DIR/f, serializer: JSON, dataset: {a: {y: 2}}, merge_if_exists: True, serializer_opts: [indent: 1]]",
			before: files{"f": `0600 {"a": {"x": 1}}`}, after: files{"f": "0600 {\n \"a\": {\n  \"x\": 1,\n  \"y\": 2\n }\n}\n"}},
		"damaged": {state: "file.serialize: [name: $DIR/f, serializer: json, dataset: {a: 1}, merge_if_exists: True]", before: files{"f": "0644 {"}, refusal: "$DIR/f:1"},
		"plist":   {state: "file.serialize: [name: $DIR/f, serializer: plist, dataset: {a: 1}]", refusal: "plist is not supported"},
	})
}

func TestAnAliasYieldsToTheArgumentsOwnName(t *testing.T) {
	check(t, map[string]example{
		"before": {state: "file.directory: [name: $DIR/d, mode: 755, dir_mode: 700]", after: files{"d": "0700/"}},
		"after":  {state: "file.directory: [name: $DIR/d, dir_mode: 700, mode: 755]", after: files{"d": "0700/"}},
		"null":   {state: "file.directory: [name: $DIR/d, mode: 750, dir_mode: null]", after: files{"d": "0750/"}},
	})
}
