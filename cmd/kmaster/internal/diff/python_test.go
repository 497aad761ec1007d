package diff_test

import (
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

const pythonTree = `-- top.sls.yaml --
base: {'*': [main, asks]}
-- states/_modules/node.py --
def port():
    return 22
-- states/_states/wall.py --
def open(name, **kwargs): pass
-- states/asks.sls --
door: {wall.open: [port: {{ salt['node.port']() }}]}
-- states/main.sls --
gate: {wall.open: [port: 80]}
`

func TestAnEditOfPythonIsShown(t *testing.T) {
	difftest.Trees(t, pythonTree, "-- states/_modules/node.py --\ndef port():\n    return 2222\n-- states/_grains/rack.py --\nimport os\n").Expect(cli.OK,
		"modified _modules/node.py", "-    return 22\n", "+    return 2222\n", "added _grains/rack.py", "the effect of this edit is unknown", "!uses this file")
}

func TestWhatDoesNotDependOnPythonIsCompared(t *testing.T) {
	difftest.Trees(t, pythonTree, "-- states/main.sls --\ngate: {wall.open: [port: 81]}\nnew: {test.nop: [require: [door]]}\n").Expect(cli.OK,
		"modified gate", "81", "added new", "asks.sls:1", "depends on Python", "!error")
	difftest.Trees(t, pythonTree, "").Expect(cli.OK, "No changes", "!depends on Python")
}

func TestStatesThatComeToDependOnPythonAreNotRemoved(t *testing.T) {
	difftest.Trees(t, pythonTree, "-- states/main.sls --\ngate: {wall.open: [port: {{ salt.node.port() }}]}\n").Expect(cli.OK,
		"main.sls:1", "depends on Python", "!removed", "!No changes")
}
