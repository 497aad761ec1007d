package fleet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/salt/tree"
	"kmaster/test/must"
)

// inspectAfter runs a script in a repository with one commit, where `commit NAME` adds a state file and the tag NAME.
func inspectAfter(t *testing.T, script string) checkout {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	const prelude = `git init -qb main; git config user.name t; git config user.email t@example.com; mkdir states
commit() { echo "# $1" >states/$1.sls; git add -A; git commit -qm $1; git tag $1; }; commit first; `
	options := tree.Options{Dir: must.Get(filepath.EvalSymlinks(t.TempDir()))}
	cmd := exec.Command("sh", "-ec", prelude+script)
	cmd.Dir = options.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return inspectCheckout(t.Context(), options, must.Get(tree.Open(options)))
}

func TestOnlyWhatIsUploadedMakesACheckoutDirty(t *testing.T) {
	for script, dirty := range map[string]bool{":": false, "touch README": false, "touch states/new.sls": true, "echo >>states/first.sls": true} {
		must.Equal(t, script, inspectAfter(t, script).Dirty, dirty)
	}
}

// runningTag returns a fleet that runs the tag "theirs".
func runningTag(t *testing.T, c checkout, content string) client.Preview {
	theirs := client.Revision{ID: "theirs", Content: content, Applied: true}
	theirs.Commit = must.Get(c.git(t.Context(), "rev-parse", "theirs"))
	return client.Preview{Running: []client.Revision{theirs}}
}

func TestACheckoutIsBehindUnlessItHasTheFleetsChanges(t *testing.T) {
	const onBranch = "git switch -qc topic; commit draft; commit theirs; git switch -q main; commit other; "
	for script, want := range map[string]string{
		"commit theirs":                            "",
		"commit theirs; commit later":              "",
		"commit theirs; git reset -q --hard first": "the checkout is 1 commit behind the fleet",
		onBranch:                                  "the checkout is 2 commits behind the fleet",
		onBranch + "git cherry-pick draft":        "the checkout is 2 commits behind the fleet",
		onBranch + "git cherry-pick draft theirs": "",
		onBranch + "git merge --squash topic; git commit -qm squashed": "",
	} {
		c := inspectAfter(t, script)
		got := c.whyBehind(t.Context(), nil, client.Revision{Content: "ours"}, runningTag(t, c, "theirs"))
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("after %s: got %q, want %q", script, got, want)
		}
	}
}

func TestTheSameFilesKeepTheFleetsLaterCommit(t *testing.T) {
	ours := client.Revision{ID: "ours", Content: "same"}
	for script, want := range map[string]string{"commit theirs; git reset -q --hard first": "theirs", "commit theirs; commit later": "ours"} {
		c := inspectAfter(t, script)
		must.Equal(t, script, c.revisionToApply(t.Context(), ours, runningTag(t, c, "same")), want)
		must.Equal(t, "why it is behind", c.whyBehind(t.Context(), nil, ours, runningTag(t, c, "same")), "")
	}
}
