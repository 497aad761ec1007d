package suggest

import "testing"

func TestAnotherModuleIsNoSlip(t *testing.T) {
	known := []string{"file.managed", "pkg.installed"}
	for name, want := range map[string]string{
		"pip.installed": "", "npm.installed": "", "pgk.installed": "pkg.installed", "pkg.install": "pkg.installed", "files.manged": "file.managed",
	} {
		if got, _ := Function(name, known); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
