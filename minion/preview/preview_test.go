package preview_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func run(t *testing.T, main string, pillar ...value.Value) preview.Node {
	t.Helper()
	files := treetest.FromFS(fstest.MapFS{"main.sls": {Data: []byte(main)}, "text": {Data: []byte("{{ 1 + 1 }}\n")}}, "states")
	renderer := render.New(files, render.Node{Grains: value.NewDict("id", "n"), Pillar: value.NewDict(pillar...)}, render.NewCache())
	chunks, err := sls.Compile(t.Context(), renderer, []string{"main"})
	must.Succeed(t, err)
	return preview.Run(t.Context(), renderer, chunks)
}

func TestNoGuardOrRequisiteHoldsAStateBack(t *testing.T) {
	node := run(t, `
broken: test.fail_without_changes
/etc/a: {file.managed: [source: 'salt://text', template: jinja, onlyif: 'false', require: [broken]]}`)
	entry, err := node.At("/etc/a")
	must.Succeed(t, err)
	text, err := entry.Read()
	if s := node.States[1]; string(text) != "2\n" || err != nil || !s.Conditional || !s.GivesText() || len(s.Faults) > 0 {
		t.Errorf("%q, %v, %+v", text, err, s)
	}
}

func TestTheFaultsAreThoseThatAnyNodeWouldHave(t *testing.T) {
	for text, want := range map[string][]string{
		"file.replace: [name: /f, pattern: a, repl: b]":                nil, // a real node may have the file
		"file.managed: [name: /f, mode: x, replace: [], saltenv: dev]": {"mode:", "replace:", "saltenv:"},
		"file.replace: [name: /f, pattern: [], repl: b, count: x]":     {"pattern:", "count:"},
		"cmd.script: [name: 'salt://gone --flag']":                     {"salt://gone is not in the tree"},
		"cmd.script: [name: 'salt://gone', source: 'salt://text']":     nil,
		"cmd.run: [name: 'salt://gone']":                               nil,
		"cron.file: [name: 'salt://gone']":                             {"salt://gone is not in the tree"},
		"file.shortcut: [name: /f,\n  source: 'salt://gone']":          {"is not supported", "salt://gone is not in the tree"},
	} {
		faults := run(t, "s: {"+text+"}").States[0].Faults
		if !slices.EqualFunc(faults, want, func(fault diag.Problem, part string) bool { return strings.Contains(fault.Message, part) }) {
			t.Errorf("%s: got %q, want %q", text, faults.Error(), want)
		}
	}
}

func TestACopyOfAHiddenFileIsHidden(t *testing.T) {
	hidden := map[string]string{}
	run(t, `
/etc/key: {file.managed: [contents_pillar: key]}
/etc/copy: {file.copy: [source: /etc/key]}
/etc/quiet: {file.managed: [contents: x, show_changes: False]}
/etc/plain: {file.managed: [contents: x]}`, "key", value.NewSecret("quokka-quokka")).HidePaths(hidden)
	if want := (map[string]string{"/etc/key": preview.UsedSecret, "/etc/copy": preview.UsedSecret, "/etc/quiet": preview.NoChanges}); !maps.Equal(hidden, want) {
		t.Errorf("got %q, want %q", hidden, want)
	}
}

func TestWhatATreeSaysOfWhoMayReadAFile(t *testing.T) {
	privacy := preview.NewPrivacy()
	privacy.Add(run(t, `
/etc/open: {file.managed: [contents: x]}
/etc/closed: {file.managed: [contents: x, mode: 600]}
/etc/folder: {file.directory: [mode: 750]}
/etc/decoded: {file.decode: [encoded_data: eA==]}
/etc/made/data: {file.serialize: [dataset: {a: 1}, serializer: json, makedirs: True, dir_mode: 700]}
/etc/merged: {file.serialize: [dataset: {a: 1}, serializer: json, merge_if_exists: True]}
/etc/edited: {file.line: [mode: insert, location: end, content: x]}`))
	for name, want := range map[string]struct{ private, known bool }{
		"/etc/open": {false, true}, "/etc/closed": {true, true}, "/etc/folder/f": {true, false}, "/etc/decoded": {true, false},
		"/etc/made/data": {true, true}, "/etc/merged": {false, false}, "/etc/edited": {false, false},
	} {
		if private, known := privacy.Covers(name), privacy.Knows(name); private != want.private || known != want.known {
			t.Errorf("%s: private %t and known %t, want %+v", name, private, known, want)
		}
	}
}
