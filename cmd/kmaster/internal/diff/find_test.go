package diff_test

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
	"kmaster/test/must"
)

func TestRevisions(t *testing.T) {
	repo := difftest.History(t)
	t.Chdir(repo)
	difftest.Run(t, "HEAD~", "HEAD", "--tree", "deploy").Expect(cli.OK, "-one", "+two")
	difftest.Run(t, "HEAD~2", "--tree", "deploy").Expect(cli.OK, "no tree at BASE", "4 added")
	difftest.Run(t, "HEAD", "HEAD~2", "--tree", "deploy").Expect(cli.OK, "no tree at HEAD", "4 removed")
	difftest.Run(t, "HEAD~", "HEAD").Expect(cli.Failed, "--tree")
	difftest.Run(t, "nope", "--tree", "deploy").Expect(cli.Failed, `"nope" is neither a folder nor a commit`)
	difftest.Run(t, "--tree", "deploy", "--", "--output=x").Expect(cli.Failed, "neither a folder nor a commit")
	difftest.Git(t, repo, "branch", "deploy")
	difftest.Run(t, "deploy", "--tree", "deploy").Expect(cli.Failed, "both a folder and a git revision")

	linked := filepath.Join(t.TempDir(), "linked")
	difftest.Git(t, repo, "worktree", "add", "-q", linked, "HEAD~")
	t.Chdir(linked + "/deploy")
	t.Setenv("GIT_DIR", difftest.Git(t, linked, "rev-parse", "--absolute-git-dir")) // as in a hook
	difftest.Run(t, "HEAD").Expect(cli.OK, "No changes")
	difftest.Write(t, ".", "-- states/c --\nthree\n")
	difftest.Run(t, "main").Expect(cli.OK, "-two", "+three")
	difftest.Run(t, "HEAD", "--tree", repo+"/deploy").Expect(cli.OK, "No changes")
}

func TestNamedPartsLinksAndSubmodules(t *testing.T) {
	formula, repo := difftest.NewRepo(t), difftest.NewRepo(t)
	difftest.Write(t, formula, "-- f.sls --\n"+difftest.Commands("old"))
	difftest.Commit(t, formula)
	difftest.Write(t, repo, "-- srv/top.sls --\nbase: {'*': [main, f]}\n-- srv/main.sls --\n/f: {file.managed: [source: 'salt://link', template: jinja, mode: keep]}\n",
		"-- srv/real --\n{{ pillar.word }}\n-- words.yaml --\nword: one\n")
	must.Succeed(t, os.Symlink("real", repo+"/srv/link"))
	difftest.Git(t, repo, "submodule", "add", "-q", formula, "formula")
	difftest.Commit(t, repo)
	t.Chdir(repo)
	must.Succeed(t, os.Chmod("srv/real", 0o664))
	parts := []string{"HEAD", "--states", "srv", "--states", "formula", "--pillar", "words.yaml"}
	difftest.Run(t, parts...).Expect(cli.OK, "No changes on 1 profile")
	difftest.Write(t, repo, "-- words.yaml --\nword: two\n-- formula/f.sls --\n"+difftest.Commands("new"), "-- m.yaml --\nroles: {a: , b: }\nproviders: {p: }\n")
	difftest.Run(t, append(parts, "--matrix", "m.yaml")...).Expect(cli.OK, "-one", "+two", "added new", "removed old", "all 2 profiles")
	difftest.Write(t, repo, "-- local.yaml --\nword: local\n")
	difftest.Run(t, "HEAD", "--states", "srv", "--states", "formula", "--pillar", "local.yaml").Expect(cli.OK, "as it is on disk", "!modified")
	difftest.Git(t, repo, "submodule", "deinit", "-f", "formula")
	difftest.Run(t, parts...).Expect(cli.Failed, "git submodule update --init")
}

func TestAFolderWithNoTree(t *testing.T) {
	for _, dir := range []string{t.TempDir(), difftest.NewRepo(t), t.TempDir() + "/absent"} {
		difftest.Run(t, "HEAD", "--tree", dir).Expect(cli.Failed, "kmaster init", "!revision")
	}
}
