package journal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestOnlyAPendingRebootRaisesTheVersion(t *testing.T) {
	path, reactor := filepath.Join(t.TempDir(), "journal"), Reactor{Module: "system", ID: "reboot"}
	expect := func(version, boot string) {
		t.Helper()
		if text := string(must.Get(os.ReadFile(path))); !strings.Contains(text, `"version":`+version+"}") {
			t.Errorf("want version %s in %s", version, text)
		}
		must.Equal(t, "the boot", read(t, path).BootOf(reactor), boot)
	}
	j := read(t, path)
	j.AddPending(PendingReaction{reactor, "kernel"})
	must.Succeed(t, j.Sync())
	expect("1", "")
	j.NoteBoot(reactor, "first")
	must.Succeed(t, j.Sync())
	expect("2", "first")
	must.Succeed(t, j.ClearPending(reactor))
	must.Succeed(t, j.Close())
	expect("1", "")
}
