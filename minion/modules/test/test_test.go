package test_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestEachStateEndsAsItsNameOrItsArgumentsSay(t *testing.T) {
	node := statetest.New(t, `
a: test.nop
b: test.succeed_with_changes
c: test.fail_without_changes
d: {test.configurable_test_state: [changes: False]}
e: {test.configurable_test_state: [result: False]}
f: {test.check_pillar: [string: dir]}
g: {test.check_pillar: [integer: dir]}
h: {test.check_pillar: [present: missing]}`)
	want := []string{"ok a", "changed b", "failed c", "ok d", "failed e", "ok f", "failed g", "failed h"}
	node.DryRun(want...)
	node.Apply(want...)
}
