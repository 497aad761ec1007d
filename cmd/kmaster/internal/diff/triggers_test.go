package diff_test

import (
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

func TestChangedTriggersAreNamed(t *testing.T) {
	const top = "-- top.sls.yaml --\nbase: {'*': [main]}\ntriggers:\n  same: {cron: '@hourly', run: ops}\n"
	base := "-- states/main.sls --\na: test.nop\n-- states/ops.sls --\na: test.nop\n" +
		top + "  moved: {cron: '0 3 * * *', run: ops}\n  gone: {event: node/joined, run: ops}\n"
	edits := top + "  moved: {cron: '0 3 * * *', timezone: Asia/Tokyo, run: ops}\n  heal: {event: node/drifted, target: 'role:web', run: ops}\n"
	difftest.Trees(t, base, edits).Expect(cli.OK,
		"The trigger moved has changed from ops at 0 3 * * * UTC to ops at 0 3 * * * Asia/Tokyo.",
		"The trigger heal is new: ops on node/drifted from role:web.", "The trigger gone is removed: ops on node/joined.", "!trigger same")
}
