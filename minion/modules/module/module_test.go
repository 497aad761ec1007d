package module_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

const bothStyles = `
old: {module.run: [name: cmd.shell, cmd: echo one | tee old, kwargs: {cwd: $DIR}]}
new:
  module.run:
    - test.echo: [two]
    - test.echo:again: [text: three]
    - file.symlink: [old, path: $DIR/link]
file.remove: {module.run: [path: $DIR/junk]}
$DIR/junk: file.absent
quiet: {module.wait: [name: file.touch, m_name: $DIR/quiet, watch: [file: $DIR/junk]]}
woken: {module.wait: [name: file.touch, m_name: $DIR/woken, watch: [module: old]]}
`

func TestOnlyAnApplyCalls(t *testing.T) {
	n := statetest.New(t, bothStyles)
	n.Seed(map[string]string{"junk": "0644 x"})
	want := []string{"changed old", "changed new", "changed file.remove", "ok " + n.Dir + "/junk", "ok quiet", "changed woken"}
	n.DryRun(want...)
	result := n.Apply(want...)
	for _, text := range []string{"map[ret:one]", "map[file.symlink:true test.echo:two test.echo:again:three]"} {
		if said := statetest.Describe(result); !strings.Contains(said, text) || len(result.Warnings) > 0 {
			t.Errorf("want %s and no warning in\n%s", text, said)
		}
	}
	if files := n.Files(); len(files) != 3 || files["link"] != "-> old" || files["woken"] == "" {
		t.Errorf("the files are %q", files)
	}
}

func TestAStagedNodeCallsNothing(t *testing.T) {
	n := statetest.New(t, "a: {module.run: [cmd.run: [touch $DIR/ran]]}\nb: {module.run: [file.remove: [/kept]]}")
	n.Job.Root = n.Dir
	n.Seed(map[string]string{"kept": "0644 x"})
	n.Apply("skipped a", "skipped b")
	n.ExpectFiles(map[string]string{"kept": "0644 x"})
}

func TestAResultCanFailTheState(t *testing.T) {
	statetest.New(t, "test.false: module.run\nb: {module.run: [cmd.run_all: [test -z x]]}\nc: {module.run: [cmd.retcode: [test -n x]]}").
		Apply("failed test.false", "failed b", "changed c")
}

func TestRefusals(t *testing.T) {
	for sls, want := range map[string]string{
		"dockercompose.up: module.run":                                    "the function dockercompose.up is not supported",
		"x: {module.wait: [name: dockercompose.up]}":                      "the function dockercompose.up is not supported",
		"x: {module.run: [cmd.run: [touch $DIR/ran], no.such: []]}":       "the function no.such is not supported",
		"x: {module.run: [file.remove: [], path: $DIR/x]}":                "belong in a list below it",
		"x: {module.run: [name: file.remove, path: $DIR/x, force: true]}": "unexpected keyword argument 'force'",
		"x: {module.run: [name: file.remove, path: $DIR/x, runas: ann]}":  "cannot run as another user",
		"x: {module.run: [service.mask: [a, root: /b]]}":                  "the argument root is not supported",
		"x: {module.run: [file.remove: [$DIR/a, path: $DIR/b]]}":          "multiple values for argument 'path'",
		"x: {module.run: [mine.update: [mine_functions: {a: []}]]}":       "there is no function",
		"eth0: network.managed":                                           "network.managed is not supported; write the network manager's own file",
	} {
		statetest.New(t, sls).Refuses(want)
	}
}

func TestEachCallSeesWhatTheLastHasDone(t *testing.T) {
	n := statetest.New(t, `
a:
  module.run:
    - umask: '077'
    - cmd.run: [touch $DIR/gone $DIR/kept]
    - test.false:
    - file.remove: [$DIR/gone]
b: {module.run: [mine.update: [clear: true]]}
`)
	n.DryRun("changed a", "changed b")
	result := n.Apply("failed a", "changed b")
	n.ExpectFiles(map[string]string{"kept": "0600 "})
	if a := result.States[0]; len(a.Changes) != 3 || !strings.Contains(a.Comment, "test.false returned a failure") {
		t.Error(statetest.Describe(result))
	}
}

func TestALinkReplacesOnlyWhatItIsToldTo(t *testing.T) {
	n := statetest.New(t, `
a: {module.run: [file.symlink: [new, $DIR/a]]}
b: {module.run: [file.symlink: [new, $DIR/b, true]]}
c: {module.run: [file.symlink: [new, $DIR/c, force: true]]}
`)
	n.Seed(map[string]string{"a": "-> old", "b": "-> old", "c": "0755/", "c/data": "0644 x"})
	n.Apply("failed a", "changed b", "failed c")
	n.ExpectFiles(map[string]string{"a": "-> old", "b": "-> new", "c": "0755/", "c/data": "0644 x"})
}

func TestTextMadeFromASecretIsMasked(t *testing.T) {
	n := statetest.New(t, `
$DIR/conf: {file.managed: [contents: {{ pillar.password|base64_encode }}]}
new: {module.run: [cmd.run: [cat $DIR/conf], show_changes: true]}
old: {module.run: [name: cmd.run, cmd: cat $DIR/conf]}
read: {module.run: [file.read: [$DIR/conf]]}
`)
	n.Job.Pillar.Set("password", value.NewSecret("correct horse"))
	said := statetest.Describe(n.Apply("changed "+n.Dir+"/conf", "changed new", "changed old", "changed read"))
	if strings.Contains(said, base64.StdEncoding.EncodeToString([]byte("correct horse"))[:16]) {
		t.Error(said)
	}
}
