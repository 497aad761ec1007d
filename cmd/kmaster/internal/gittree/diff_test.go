package gittree_test

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
	"kmaster/test/must"
)

func TestShallowCloneSaysWhatToFetch(t *testing.T) {
	repo, clone := difftest.History(t), t.TempDir()
	difftest.Git(t, repo, "branch", "old", "HEAD~")
	difftest.Git(t, clone, "clone", "-q", "--depth=1", "file://"+repo, ".")
	t.Chdir(clone + "/deploy")
	difftest.Run(t, "HEAD~").Expect(cli.Failed, "git fetch --unshallow")
	difftest.Run(t, "origin/old").Expect(cli.Failed, "`git fetch --depth=1 origin +old:refs/remotes/origin/old`")
	difftest.Git(t, clone, "fetch", "--depth=1", "origin", "+old:refs/remotes/origin/old")
	difftest.Run(t, "origin/old").Expect(cli.OK, "+two")
}

func TestNothingRunsAndNothingIsTouched(t *testing.T) {
	repo, mark := difftest.History(t), filepath.Join(t.TempDir(), "ran")
	difftest.Write(t, repo, "-- .gitattributes --\n* filter=mark export-ignore\n")
	difftest.Write(t, repo+"/deploy", difftest.MainSLS+"a: {cmd.run: [name: touch "+mark+", unless: touch "+mark+"]}\n"+mark+": file.touch\n")
	difftest.Commit(t, repo)
	difftest.Write(t, repo+"/deploy", difftest.MainSLS+"{{ salt['cmd.run']('touch "+mark+"') }}\n")
	index, err := os.ReadFile(repo + "/.git/index")
	must.Succeed(t, err)
	for _, setting := range []string{"filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"} {
		difftest.Git(t, repo, "config", setting, "touch "+mark+"; cat")
	}
	t.Chdir(repo + "/deploy")
	difftest.Run(t, "HEAD~", "HEAD").Expect(cli.OK, "added a")
	difftest.Run(t, "HEAD").Expect(cli.Failed, "only a node can answer")
	if _, err := os.Stat(mark); err == nil {
		t.Error("something ran")
	}
	if now, _ := os.ReadFile(repo + "/.git/index"); string(now) != string(index) {
		t.Error("the index changed")
	}
}

func TestLinkToElsewhereInTheTree(t *testing.T) {
	repo := difftest.Write(t, difftest.NewRepo(t), difftest.TwoRoles, difftest.MainSLS+"/f: {file.managed: [source: 'salt://shared/f']}\n-- shared/f --\none\n")
	must.Succeed(t, os.Symlink("../shared", repo+"/states/shared"))
	difftest.Commit(t, repo)
	difftest.Write(t, repo, "-- shared/f --\ntwo\n")
	difftest.Run(t, "HEAD", "--tree", repo).Expect(cli.OK, "-one", "+two")
}
