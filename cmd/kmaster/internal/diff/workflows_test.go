package diff_test

import (
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

func TestTheStepsOfAWorkflowAreCompared(t *testing.T) {
	const file = "-- states/ops.sls --\n"
	const a, b = "a: {salt.state: [tgt: 'db*', sls: main]}\n", "b: {salt.function: [tgt: {{ pillar.node }}, name: test.ping]}\n"
	const base = difftest.MainSLS + "x: test.nop\n" + file + a + b + "-- states/old.sls --\nr: {salt.runner: [name: x]}\n"
	difftest.Trees(t, base, file+"a: {salt.state: [tgt: '*', sls: main, batch: 1]}\nc: test.nop\n", "--exit-code").
		Expect(cli.Changes, "on the workflow ops", "-tgt: db*", "+batch: 1", "1 added, 1 modified, 1 removed", "!not be compared", "!salt.runner")
	difftest.Trees(t, base, file+b+a).Expect(cli.OK, "+after b", "the made-up value 1 for node")
	difftest.Trees(t, base, file+"# A comment.\n"+a+b, "--exit-code").Expect(cli.OK, "No changes")
	difftest.Trees(t, base, file+"a: {salt.state: [tgt: '*', sls: mian]}\n").Expect(cli.Failed, `there is no SLS "mian"`, "HEAD has errors in a workflow")
}
