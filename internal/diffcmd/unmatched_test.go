package diffcmd

import (
	"testing"

	"kmaster/internal/cli"
)

func TestTargetsThatNoProfileMatchesAreNamed(t *testing.T) {
	const main = "-- states/main.sls --\na: test.nop\n"
	diffTrees(t, main, "").expect(cli.OK, "No changes", "!Not compared")
	diffTrees(t, main, `-- top.sls.yaml --
matrix: {roles: {master: , node: }, providers: {gce: }}
base: {'role:node': [main], 'role:master': [main], 'web*': [web], 'I@web:enabled:true': [web]}
-- states/web.sls --
b: test.nop
-- pillar/top.sls --
base: {db1: [db]}
-- pillar/db.sls --
port: 1
`).expect(cli.OK, "No changes", "Not compared, as no profile matches: 'web*', db1.")
}
