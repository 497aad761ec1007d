package file_test

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/test/statetest"
)

func TestNothingIsLostByAccident(t *testing.T) {
	check(t, map[string]example{
		"an empty line to delete": {state: "file.line: [name: $DIR/f, mode: delete, content: '']",
			before: files{"f": "0644 a\n"}, refusal: "would match every line"},
		"a link with no content to put in its place": {state: "file.managed: [name: $DIR/l, follow_symlinks: False, replace: False, mode: 640]\ny: {file.managed: [name: $DIR/g]}",
			before: files{"l": "-> f", "f": "0600 old"}, after: files{"l": "-> f", "f": "0600 old", "g": "0644 "}},
		"clean keeps what it watches": {state: "file.directory: [name: $DIR, clean: True, watch: [y]]\ny: {file.managed: [name: $DIR/f]}",
			before: files{"f": "0644 a", "stray": "0644 "}, after: files{"f": "0644 a"}},
		"check_cmd reads the source that was planned": {
			state: "file.rename: [name: $DIR/b, source: $DIR/a, unless: test -e $DIR/c]\n" +
				"y: {file.managed: [name: $DIR/a, contents: new]}\nz: {file.managed: [name: $DIR/c, source: $DIR/b, check_cmd: grep old]}",
			before: files{"a": "0644 old"}, after: files{"a": "0644 new\n", "b": "0644 old", "c": "0644 old"}},
		"contents get Unix line ends as in Salt": {state: `file.managed: [name: $DIR/f, contents: "a\r\nb\r\n"]`,
			before: files{"f": "0644 a\r\nb\r\n"}, after: files{"f": "0644 a\nb\n"}},
		"an empty list": {state: "file.managed: [name: $DIR/f, contents: []]", before: files{"f": "0644 a"}, refusal: "the list is empty"},
		"comment leaves an indented line": {state: "file.comment: [name: $DIR/f, regex: ^a]",
			before: files{"f": "0644 a 1\nMatch x\n  a 2\n"}, after: files{"f": "0644 #a 1\nMatch x\n  a 2\n"}},
		"files get dir_mode if they have none": {state: "file.directory: [name: $DIR/d, mode: 700, recurse: [mode]]",
			before: files{"d/f": "0644 "}, after: files{"d": "0700/", "d/f": "0700 "}},
		"a new folder inherits setgid": {state: "file.managed: [name: $DIR/d/e/f, makedirs: True]",
			before: files{"d": "2775/"}, after: files{"d": "2775/", "d/e": "2755/", "d/e/f": "0644 "}},
	})
}

func TestRenameOntoAHardLinkOfTheSource(t *testing.T) {
	node := statetest.New(t, "x: {file.rename: [name: $DIR/b, source: $DIR/a, force: True]}")
	node.Seed(files{"a": "0644 one"})
	if err := os.Link(filepath.Join(node.Dir, "a"), filepath.Join(node.Dir, "b")); err != nil {
		t.Fatal(err)
	}
	node.Converges()
	node.ExpectFiles(files{"b": "0644 one"})
}
