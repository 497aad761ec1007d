package service

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/system/systemd"
	"kmaster/test/must"
)

func TestAStagedNodeAnswersFromItsFilesAndRunsNothing(t *testing.T) {
	root := t.TempDir()
	units := root + systemd.ConfigDir
	must.Succeed(t, os.MkdirAll(filepath.Dir(root+bootLink("on.service")), 0o755))
	for unit, file := range map[string]string{"on": installable, "off": installable, "static": daemonFile} {
		must.Succeed(t, os.WriteFile(units+"/"+unit+".service", []byte(file), 0o644))
	}
	must.Succeed(t, os.Symlink("../on.service", root+bootLink("on.service")), os.Symlink("/dev/null", units+"/hidden.service"))
	view := must.Get(host.New(root, nil)).View()
	for name, want := range map[string]condition{
		"on": {exists: true, enabled: true}, "off": {exists: true}, "static": {exists: true, enabled: true},
		"hidden": {exists: true, masked: true}, "missing": {},
	} {
		must.Equal(t, name, must.Get(inspect(t.Context(), view, name, false)), want)
	}
}
