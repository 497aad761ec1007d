package system

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
	"kmaster/test/must"
)

func TestTheFileCallsForAReboot(t *testing.T) {
	root := t.TempDir()
	ask := func() string { return must.Get(whyRequired(t.Context(), must.Get(host.New(root, nil)).View())) }
	if cause := ask(); cause != "" {
		t.Errorf("without it: %q", cause)
	}
	must.Succeed(t, os.Mkdir(filepath.Join(root, "run"), 0o755))
	must.Succeed(t, os.WriteFile(filepath.Join(root, requiredFile), nil, 0o644))
	if cause := ask(); cause != "/run/reboot-required exists" {
		t.Errorf("with it: %q", cause)
	}
}

func TestAFailureOfDnfIsNoCause(t *testing.T) {
	for _, c := range []struct {
		result           process.Result
		required, failed bool
	}{
		{result: process.Result{Stdout: "Reboot should not be necessary."}},
		{result: process.Result{Code: 1, Stdout: "  * kernel\n\nReboot is required to fully utilize these updates."}, required: true},
		{result: process.Result{Code: 1, Stderr: "No such command: needs-restarting."}, failed: true},
	} {
		if cause, err := readNeedsRestarting(c.result); (cause != "") != c.required || (err != nil) != c.failed {
			t.Errorf("%+v gave %q, %v", c.result, cause, err)
		}
	}
}
