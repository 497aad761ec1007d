package cmd_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestAScriptInATemplate(t *testing.T) {
	n := statetest.New(t, "")
	n.Put("say.sh", "#!/bin/sh\necho \"$2\"; echo oh >&2; exit 3\n")
	n.Answers(map[string]string{
		`cmd.script('salt://say.sh', 'a "b c"', cwd='$DIR')`: "{'retcode': 3, 'stdout': 'b c', 'stderr': 'oh'}",
		"cmd.script_retcode('salt://say.sh')":                "3",
	})
	n.ExpectFiles(map[string]string{})
}
