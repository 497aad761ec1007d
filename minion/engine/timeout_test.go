package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestACallThatComputesForLongEndsAtItsStatesLimit(t *testing.T) {
	n := statetest.New(t, `
guard: {test.nop: [onlyif: [{fun: file.search, args: [$DIR/f, '^(a+)+$']}], timeout: 0.01]}
call: {module.run: [file.search: [$DIR/f, '^(a+)+$'], timeout: 0.01]}
last: test.succeed_with_changes
`)
	n.Seed(map[string]string{"f": "0644 " + strings.Repeat("a", 40) + "!"})
	result := n.Apply("failed guard", "failed call", "changed last")
	if said := statetest.Describe(result); strings.Count(said, "timed out after 10ms") != 2 {
		t.Error(said)
	}
}

func TestACopyOfAHugeFileEndsAtItsStatesLimit(t *testing.T) {
	huge := filepath.Join(t.TempDir(), "huge")
	must.Succeed(t, os.WriteFile(huge, nil, 0o600))
	must.Succeed(t, os.Truncate(huge, 1<<32)) // it takes no space
	n := statetest.New(t, "a: {file.copy: [name: $DIR/a, source: "+huge+", timeout: 0.05]}\nb: {file.managed: [name: $DIR/b, contents: x]}")
	if said := statetest.Describe(n.Apply("failed a", "changed b")); !strings.Contains(said, "timed out after 50ms") {
		t.Error(said)
	}
	n.ExpectFiles(map[string]string{"b": "0644 x\n"})
}
