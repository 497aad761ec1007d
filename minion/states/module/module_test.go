package module_test

import (
	"strings"
	"testing"

	"kmaster/minion/internal/statetest"
)

const bothStyles = `
old: {module.run: [name: cmd.run, cmd: echo one | tee old, kwargs: {cwd: $DIR}]}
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
	statetest.New(t, "test.false: module.run\nb: {module.run: [cmd.run_all: [exit 3]]}\nc: {module.run: [cmd.retcode: [exit 0]]}").
		Apply("failed test.false", "failed b", "changed c")
}

func TestRefusals(t *testing.T) {
	for sls, want := range map[string]string{
		"dockercompose.up: module.run":                                    "the function dockercompose.up is not supported",
		"x: {module.wait: [name: dockercompose.up]}":                      "the function dockercompose.up is not supported",
		"x: {module.run: [cmd.run: [touch $DIR/ran], no.such: []]}":       "the function no.such is not supported",
		"x: {module.run: [file.remove: [], path: $DIR/x]}":                "belong in a list below it",
		"x: {module.run: [name: file.remove, path: $DIR/x, force: true]}": "the argument force is not supported",
		"x: {module.run: [name: file.remove, path: $DIR/x, runas: ann]}":  "cannot run as another user",
		"eth0: network.managed":                                           "network.managed is not supported; write the network manager's own file",
	} {
		statetest.New(t, sls).Refuses(want)
	}
}
