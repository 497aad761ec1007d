package gitignore_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"kmaster/internal/base/gitignore"
	"kmaster/test/must"
)

func TestWhatIsTrackedIsNotIgnored(t *testing.T) {
	top := must.Get(filepath.EvalSymlinks(t.TempDir()))
	t.Chdir(top)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	must.Get(exec.Command("sh", "-ec", `git init -q; printf '*.key\nbuild/\n' >.gitignore; mkdir states build
touch top.key states/a.key states/tracked.key states/a.sls build/out; git add -f states/tracked.key`).Output())
	t.Setenv("GIT_DIR", "/set/for/a/hook")

	must.Equal(t, "the top", gitignore.Top(top+"/states/a.sls"), top)
	ignored := must.Get(gitignore.Below(top, top+"/states"))
	must.EqualItems(t, "what is ignored", slices.Sorted(maps.Keys(ignored)), []string{top + "/states/a.key"})
	for folder, whole := range map[string]bool{"": false, "/states": false, "/build": true} {
		must.Equal(t, folder+" is ignored whole", must.Get(gitignore.Whole(top, top+folder)), whole)
	}
}
