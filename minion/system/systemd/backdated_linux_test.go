package systemd

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"kmaster/minion/host"
)

func TestAUnitFileWithAnOldTimeCallsForAReload(t *testing.T) {
	unit := Unit{File: filepath.Join(t.TempDir(), "a.service")}
	machine, err := host.New("", nil)
	if err == nil {
		err = os.WriteFile(unit.File, []byte(daemon), 0o600)
	}
	if err == nil {
		err = os.Chtimes(unit.File, time.Time{}, time.Unix(1e9, 0))
	}
	if err != nil {
		t.Fatal(err)
	}
	if !unit.backdatedSince(machine.View(), time.Now().Add(-time.Minute)) {
		t.Error("a file that came after the last reload calls for none")
	}
	if unit.backdatedSince(machine.View(), time.Now().Add(time.Minute)) {
		t.Error("a file that came before the last reload calls for another")
	}
}
