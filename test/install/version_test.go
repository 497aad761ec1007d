//go:build install

package install

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestVersionFollowsTheHistory(t *testing.T) {
	dir := t.TempDir()
	const commit, export = `git commit -q --allow-empty -m change; `, `mkdir -p copy; git archive HEAD | tar -xf - -C copy; cd copy`
	for _, step := range []struct{ script, want string }{
		{`mkdir packaging; cp "$0/packaging/version.sh" packaging; cp "$0/.gitattributes" .`, "0.1.0"},
		{`git init -q; git add .; ` + commit, "0.1.0+1.gHASH"},
		{export, "0.1.0+0.gHASH"},
		{commit + `git tag v1.2.0-rc1; git tag other`, "1.2.0~rc1+2.gHASH"},
		{commit + `git tag -a -m release v1.2.0`, "1.2.0+3.gHASH"},
		{commit, "1.2.0+4.gHASH"},
		{export, "1.2.0+0.gHASH"},
		{`echo >>.gitattributes`, "1.2.0+4.gHASH.dirty"},
	} {
		cmd := exec.Command("sh", "-ec", step.script+"\npackaging/version.sh", project(t))
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid", "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if got := regexp.MustCompile(`\.g[0-9a-f]{7}`).ReplaceAllString(strings.TrimSpace(string(out)), ".gHASH"); err != nil || got != step.want {
			t.Fatalf("after %s\ngot %q, %v; want %s", step.script, got, err, step.want)
		}
	}
}
