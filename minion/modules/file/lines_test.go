package file_test

import (
	"testing"

	"kmaster/test/statetest"
)

func edit(state, before, after string) example {
	return example{state: state, before: files{"f": "0640 " + before}, after: files{"f": "0640 " + after}}
}

func TestLineEdits(t *testing.T) {
	check(t, map[string]example{
		"prepend":    edit(`file.prepend: [name: $DIR/f, text: [a, b, c]]`, "x\nb\n", "a\nc\nx\nb\n"),
		"header":     edit(`file.prepend: [name: $DIR/f, text: [a, b], header: True]`, "b\n", "a\nb\nb\n"),
		"comment":    edit(`file.comment: [name: $DIR/f, regex: '^bind .*1$']`, "bind 1\r\n#bind 1\r\nbind 2\r\n", "#bind 1\r\n#bind 1\r\nbind 2\r\n"),
		"uncomment":  edit(`file.uncomment: [name: $DIR/f, regex: en_US, char: ';']`, "; en_US\n;;en_US x\n; de\n", " en_US\n;;en_US x\n; de\n"),
		"headings":   edit(`file.uncomment: [name: $DIR/f, regex: '\s*Port']`, "## Port is\n#Port 22\n  #Port 23\n", "## Port is\nPort 22\n  #Port 23\n"),
		"no heading": {state: `file.uncomment: [name: $DIR/f, regex: a]`, before: files{"f": "0644 ##a\n #a\n"}, refusal: "behind one #"},
		"once":       edit(`file.comment: [name: $DIR/f, regex: '.*Port']`, "## Port is\n #Port 1\nPort 2\n", "## Port is\n #Port 1\n#Port 2\n"),
		"no match":   {state: `file.uncomment: [name: $DIR/f, regex: z]`, before: files{"f": "0644 #a\n"}, refusal: "no line of"},
		"replace":    edit(`file.line: [name: $DIR/f, mode: Replace, match: '^\s*port', content: port 2]`, "a\n  port 1\nb", "a\n  port 2\nb\n"),
		"delete":     edit(`file.line: [name: $DIR/f, mode: delete, content: 'x(1']`, "x(1\na\nx(12\n", "a\n"),
		"after":      edit(`file.line: [name: $DIR/f, mode: ensure, content: new, after: a]`, "\ta\r\nb\r\n", "\ta\r\n\tnew\r\nb\r\n"),
		"before":     edit(`file.line: [name: $DIR/f, mode: insert, content: new, before: b]`, "b\n", "new\nb\n"),
		"between":    edit(`file.line: [name: $DIR/f, mode: ensure, content: new, after: a, before: b]`, "a\nold\nb\n", "a\nnew\nb\n"),
		"at the end": edit(`file.line: [name: $DIR/f, mode: insert, content: new, location: end]`, "a", "a\nnew\n"),
		"create":     {state: `file.line: [name: $DIR/f, mode: insert, content: new, location: start, create: True, file_mode: 600]`, after: files{"f": "0600 new\n"}},
		"ambiguous":  {state: `file.line: [name: $DIR/f, mode: ensure, content: x, after: a]`, before: files{"f": "0644 a\na\n"}, refusal: "2 lines match"},
	})
}

func TestCopyRenameAndTouch(t *testing.T) {
	check(t, map[string]example{
		"a file": {state: "file.copy: [name: $DIR/d/c, source: $DIR/s, makedirs: True]",
			before: files{"s": "0750 x"}, after: files{"s": "0750 x", "d": "0750/", "d/c": "0750 x"}},
		"forced folder": {state: "file.copy: [name: $DIR/c, source: $DIR/s, force: True]",
			before: files{"s/f": "0600 x", "s/l": "-> f", "c/f/old": "0644 ", "c/stale": "0644 "},
			after:  files{"s": "0755/", "s/f": "0600 x", "s/l": "-> f", "c": "0755/", "c/f": "0600 x", "c/l": "-> f"}},
		"into a folder": {state: "file.copy: [name: $DIR/d, source: $DIR/s, subdir: True, mode: 600]",
			before: files{"s": "0644 x", "d": "0755/"}, after: files{"s": "0644 x", "d": "0755/", "d/s": "0600 x"}},
		"over its own folder": {state: "file.copy: [name: $DIR/d, source: $DIR/d/s, force: True]", before: files{"d/s": "0644 x"}, refusal: "inside the other"},
		"no source":           {state: "file.copy: [name: $DIR/c, source: $DIR/s]", refusal: "does not exist"},
		"rename": {state: "file.rename: [name: $DIR/b, source: $DIR/a, force: True]",
			before: files{"a/f": "0644 x", "b": "0644 old"}, after: files{"b": "0755/", "b/f": "0644 x"}},
		"touch":   {state: "file.touch: [name: $DIR/d/f, makedirs: True, mtime: 1000]", after: files{"d": "0755/", "d/f": "0644 "}},
		"exists":  {state: "file.exists: [name: $DIR/f]", refusal: "does not exist"},
		"missing": {state: "file.missing: [name: $DIR/f]", before: files{"f": "0644 "}, refusal: "exists"},
	})
	unforced := statetest.New(t, "x: {file.copy: [name: $DIR/c, source: $DIR/s]}\ny: {file.touch: [name: $DIR/c]}")
	unforced.Seed(files{"s": "0644 new", "c": "0644 mine"})
	unforced.Apply("ok x", "changed y")
	unforced.ExpectFiles(files{"s": "0644 new", "c": "0644 mine"})
}

func TestEditsOfFilesFromOtherEditors(t *testing.T) {
	const bom = "\ufeff"
	check(t, map[string]example{
		"replace BOM":        edit(`file.replace: [name: $DIR/f, pattern: '^a=.*', repl: a=2, append_if_not_found: True]`, bom+"a=1\n", bom+"a=2\n"),
		"comment BOM":        edit(`file.comment: [name: $DIR/f, regex: ^a]`, bom+"a\n", bom+"#a\n"),
		"uncomment BOM":      edit(`file.uncomment: [name: $DIR/f, regex: ^a]`, bom+"#a\n", bom+"a\n"),
		"first line BOM":     edit(`file.line: [name: $DIR/f, mode: insert, content: new, location: ' Start']`, bom+"a\n", bom+"new\na\n"),
		"replace to the end": edit(`file.replace: [name: $DIR/f, pattern: '^a=.*', repl: a=2]`, "a=1\r\nz\r\n", "a=2\r\nz\r\n"),
		"replace at the end": edit(`file.replace: [name: $DIR/f, pattern: "1$", repl: "2\nb"]`, "a=1\r\n", "a=2\r\nb\r\n"),
		"replace the CR":     edit(`file.replace: [name: $DIR/f, pattern: '\r$', repl: '']`, "a\r\nb\r\n", "a\nb\n"),
		"replace mixed ends": edit(`file.replace: [name: $DIR/f, pattern: a, repl: z]`, "a\r\nb\n", "z\r\nb\n"),
	})
}

func TestArgumentsWithLineBreaksSettle(t *testing.T) {
	check(t, map[string]example{
		"lines at the end":   edit(`file.line: [name: $DIR/f, mode: insert, content: "x\ny\n\n", location: end]`, "a\r\n", "a\r\nx\r\ny\r\n"),
		"lines at the start": edit(`file.line: [name: $DIR/f, mode: insert, content: "x\ny", location: start]`, "a\n", "x\ny\na\n"),
		"lines after":        edit(`file.line: [name: $DIR/f, mode: ensure, content: "x\ny", after: a]`, "a\nb\n", "a\nx\ny\nb\n"),
		"lines before":       edit(`file.line: [name: $DIR/f, mode: ensure, content: "x\ny", before: b]`, "a\nb\n", "a\nx\ny\nb\n"),
		"lines for one":      edit(`file.line: [name: $DIR/f, mode: replace, content: "x\nport 2", match: port]`, "port 1\n", "x\nport 2\n"),
		"lines to delete":    {state: `file.line: [name: $DIR/f, mode: delete, content: "x\ny"]`, before: files{"f": "0644 x\ny\n"}, refusal: "several lines"},
		"ended markers": edit(`file.blockreplace: [name: $DIR/f, marker_start: "#<\n", marker_end: "#>\n", content: x, append_if_not_found: True]`,
			"a\r\n", "a\r\n#<\r\nx\r\n#>\r\n"),
		"a marker of two lines": {state: `file.blockreplace: [name: $DIR/f, marker_start: "#\n#<", append_if_not_found: True]`,
			before: files{"f": "0644 a\n"}, refusal: "marker_start: the text must not hold a line break"},
		"an indented mark":   edit(`file.comment: [name: $DIR/f, regex: '.*a', char: ' #']`, "a\n", " #a\n"),
		"a note above":       edit(`file.comment: [name: $DIR/f, regex: a, char: "# why\n# "]`, "a\r\nb\r\n", "# why\r\n# a\r\nb\r\n"),
		"an ended check_cmd": {state: `file.managed: [name: $DIR/f, contents: good, check_cmd: "grep -q good\n"]`, after: files{"f": "0644 good\n"}},
	})
}
