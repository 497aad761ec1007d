package diff

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/internal/ui/cli"
	"kmaster/test/must"
)

const edit = "-- states/c --\ntwo\n"

// history returns a repository whose three commits have no tree, a tree in deploy/, and an edit.
func history(t *testing.T) string {
	repo := newRepo(t)
	commit(t, repo)
	write(t, repo+"/deploy", twoRoles, chain)
	commit(t, repo)
	write(t, repo+"/deploy", edit)
	commit(t, repo)
	return repo
}

func TestRevisions(t *testing.T) {
	repo := history(t)
	t.Chdir(repo)
	diff(t, "HEAD~", "HEAD", "--tree", "deploy").expect(cli.OK, "-one", "+two")
	diff(t, "HEAD~2", "--tree", "deploy").expect(cli.OK, "no tree at BASE", "4 added")
	diff(t, "HEAD", "HEAD~2", "--tree", "deploy").expect(cli.OK, "no tree at HEAD", "4 removed")
	diff(t, "HEAD~", "HEAD").expect(cli.Failed, "--tree")
	diff(t, "nope", "--tree", "deploy").expect(cli.Failed, `"nope" is neither a folder nor a commit`)
	diff(t, "--tree", "deploy", "--", "--output=x").expect(cli.Failed, "neither a folder nor a commit")
	git(t, repo, "branch", "deploy")
	diff(t, "deploy", "--tree", "deploy").expect(cli.Failed, "both a folder and a git revision")

	linked := filepath.Join(t.TempDir(), "linked")
	git(t, repo, "worktree", "add", "-q", linked, "HEAD~")
	t.Chdir(linked + "/deploy")
	t.Setenv("GIT_DIR", git(t, linked, "rev-parse", "--absolute-git-dir")) // as in a hook
	diff(t, "HEAD").expect(cli.OK, "No changes")
	write(t, ".", "-- states/c --\nthree\n")
	diff(t, "main").expect(cli.OK, "-two", "+three")
	diff(t, "HEAD", "--tree", repo+"/deploy").expect(cli.OK, "No changes")
}

func TestShallowCloneSaysWhatToFetch(t *testing.T) {
	repo, clone := history(t), t.TempDir()
	git(t, repo, "branch", "old", "HEAD~")
	git(t, clone, "clone", "-q", "--depth=1", "file://"+repo, ".")
	t.Chdir(clone + "/deploy")
	diff(t, "HEAD~").expect(cli.Failed, "git fetch --unshallow")
	diff(t, "origin/old").expect(cli.Failed, "`git fetch --depth=1 origin +old:refs/remotes/origin/old`")
	git(t, clone, "fetch", "--depth=1", "origin", "+old:refs/remotes/origin/old")
	diff(t, "origin/old").expect(cli.OK, "+two")
}

func TestNothingRunsAndNothingIsTouched(t *testing.T) {
	repo, mark := history(t), filepath.Join(t.TempDir(), "ran")
	write(t, repo, "-- .gitattributes --\n* filter=mark export-ignore\n")
	write(t, repo+"/deploy", mainSLS+"a: {cmd.run: [name: touch "+mark+", unless: touch "+mark+"]}\n"+mark+": file.touch\n")
	commit(t, repo)
	write(t, repo+"/deploy", mainSLS+"{{ salt['cmd.run']('touch "+mark+"') }}\n")
	index, err := os.ReadFile(repo + "/.git/index")
	must.Succeed(t, err)
	for _, setting := range []string{"filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"} {
		git(t, repo, "config", setting, "touch "+mark+"; cat")
	}
	t.Chdir(repo + "/deploy")
	diff(t, "HEAD~", "HEAD").expect(cli.OK, "added a")
	diff(t, "HEAD").expect(cli.Failed, "only a node can answer")
	if _, err := os.Stat(mark); err == nil {
		t.Error("something ran")
	}
	if now, _ := os.ReadFile(repo + "/.git/index"); string(now) != string(index) {
		t.Error("the index changed")
	}
}

func TestNamedPartsLinksAndSubmodules(t *testing.T) {
	formula, repo := newRepo(t), newRepo(t)
	write(t, formula, "-- f.sls --\n"+commands("old"))
	commit(t, formula)
	write(t, repo, "-- srv/top.sls --\nbase: {'*': [main, f]}\n-- srv/main.sls --\n/f: {file.managed: [source: 'salt://link', template: jinja, mode: keep]}\n",
		"-- srv/real --\n{{ pillar.word }}\n-- words.yaml --\nword: one\n")
	must.Succeed(t, os.Symlink("real", repo+"/srv/link"))
	git(t, repo, "submodule", "add", "-q", formula, "formula")
	commit(t, repo)
	t.Chdir(repo)
	must.Succeed(t, os.Chmod("srv/real", 0o664))
	parts := []string{"HEAD", "--states", "srv", "--states", "formula", "--pillar", "words.yaml"}
	diff(t, parts...).expect(cli.OK, "No changes on 1 profile")
	write(t, repo, "-- words.yaml --\nword: two\n-- formula/f.sls --\n"+commands("new"), "-- m.yaml --\nroles: {a: , b: }\nproviders: {p: }\n")
	diff(t, append(parts, "--matrix", "m.yaml")...).expect(cli.OK, "-one", "+two", "added new", "removed old", "all 2 profiles")
	write(t, repo, "-- local.yaml --\nword: local\n")
	diff(t, "HEAD", "--states", "srv", "--states", "formula", "--pillar", "local.yaml").expect(cli.OK, "as it is on disk", "!modified")
	git(t, repo, "submodule", "deinit", "-f", "formula")
	diff(t, parts...).expect(cli.Failed, "git submodule update --init")
}

func TestLinkToElsewhereInTheTree(t *testing.T) {
	repo := write(t, newRepo(t), twoRoles, mainSLS+"/f: {file.managed: [source: 'salt://shared/f']}\n-- shared/f --\none\n")
	must.Succeed(t, os.Symlink("../shared", repo+"/states/shared"))
	commit(t, repo)
	write(t, repo, "-- shared/f --\ntwo\n")
	diff(t, "HEAD", "--tree", repo).expect(cli.OK, "-one", "+two")
}

func TestAFolderWithNoTree(t *testing.T) {
	for _, dir := range []string{t.TempDir(), newRepo(t), t.TempDir() + "/absent"} {
		diff(t, "HEAD", "--tree", dir).expect(cli.Failed, "kmaster init", "!revision")
	}
}
