package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kmaster/test/harness"
)

func TestARestartOutlivesAMinionKilledAfterTheWrite(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.States(`
conf:
  file.managed: [name: $DIR/conf, contents: new]
gap:
  cmd.run: [name: 'touch $DIR/crashed; kill -9 $PPID', creates: $DIR/crashed]
restart:
  cmd.wait: [name: echo restarted >> $DIR/log, watch: [file: conf]]
`)
	apply := func(flags ...string) harness.Result {
		return w.Run("kminion", append([]string{"apply", "--id", "w1", "--data-dir", "data", "-o", "json"}, flags...)...)
	}
	if killed := apply(); killed.Code == 0 || w.Read("conf") != "new\n" || w.Exists("log") {
		t.Fatalf("the minion did not die between the write and the restart: %+v", killed)
	}
	apply("--dry-run").Expect(0, "after a change of conf in an earlier run").Report("w1=changed")
	apply().Expect(0).Report("w1=changed")
	apply().Expect(0).Report("w1=ok")
	if log := w.Read("log"); log != "restarted\n" {
		t.Errorf("log: %q", log)
	}
}

func TestAMinionKilledWhileWritingLeavesWholeFilesAndConvergesNextTime(t *testing.T) {
	t.Parallel()
	const files = 1500
	w := harness.NewWorkspace(t)
	w.States(fmt.Sprintf(`
{%% for i in range(%d) %%}
$DIR/out/{{ i }}: {file.managed: [contents: new]}
{%% endfor %%}
restart: {cmd.wait: [name: touch $DIR/restarted, watch: [file: '$DIR/out/*']]}
`, files))
	w.Write("out/0", "old\n")
	count := func() int {
		entries, err := os.ReadDir(w.Path("out"))
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	minion := w.Start("kminion", "apply", "--data-dir", "data")
	for count() == 1 && minion.Running() { //nolint:revive // any pause would let the run finish
	}
	minion.Kill()
	if text := w.Read("out/0"); text != "old\n" && text != "new\n" {
		t.Fatalf("a torn file: %q", text)
	}
	w.Run("kminion", "apply", "--data-dir", "data").Expect(0)
	if count() != files || !w.Exists("restarted") || !strings.HasPrefix(w.Read("out/0"), "new") {
		t.Errorf("%d entries for %d files; restarted: %v", count(), files, w.Exists("restarted"))
	}
}
