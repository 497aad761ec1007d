package git_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

// repository is a node with an upstream repository in up, to be checked out in app.
type repository struct{ *statetest.Node }

func newRepository(t *testing.T) repository {
	r := repository{statetest.New(t, "")}
	t.Setenv("HOME", r.Dir)
	t.Setenv("GIT_CONFIG_GLOBAL", r.Dir+"/config")
	r.sh("git init -qb main up; commit up 1; git -C up tag -am v1 v1; commit up 2")
	return r
}

func (r repository) sh(script string) string {
	r.T.Helper()
	command := exec.Command("sh", "-ec", `git() { command git -c user.name=a -c user.email=a@b "$@"; }
		commit() { echo $2 >$1/f; git -C $1 add f; git -C $1 commit -qm $2; }; `+script)
	command.Dir = r.Dir
	output, err := command.CombinedOutput()
	if err != nil {
		r.T.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func (r repository) latest(arguments string) repository {
	r.Put("main.sls", "x: {git.latest: [name: 'file://$DIR/up', target: $DIR/app, "+arguments+"]}")
	return r
}

func (r repository) expect(script, want string) {
	r.T.Helper()
	if got := r.sh(script); got != want {
		r.T.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

func TestFollowingABranch(t *testing.T) {
	r := newRepository(t)
	r.latest("rev: main").Converges()
	r.sh("commit up 3; git -C up tag v3; git -C up tag -d v1")
	r.DryRun("unknown x")
	r.Apply("changed x")
	r.Apply("ok x")
	r.expect("cat app/f; git -C app tag; git -C app status -sb", "3 v3 ## main...origin/main")

	r.sh("echo mine >app/f; commit up 4")
	r.Refuses("has local changes")
	r.sh("commit app mine; git -C app fetch -q")
	r.Refuses("not a fast-forward")
	r.sh("git -C up reset -q --hard HEAD~; commit up 5")
	r.latest("rev: main, force_reset: true").Apply("failed x")
	r.latest("rev: main, force_reset: true, force_fetch: true").Converges()
	r.sh("echo mine >app/f")
	r.latest("rev: main, force_reset: remote-changes").Apply("ok x")
	r.latest("rev: main, force_reset: true").Converges()
	r.expect("cat app/f", "5")
}

func TestTagsCommitsAndBranches(t *testing.T) {
	r := newRepository(t)
	r.sh("mkdir app; touch app/junk")
	r.latest("rev: v1").Refuses("force_clone")
	r.latest("rev: v1, branch: deploy, force_clone: true").Converges()
	r.expect("ls app; cat app/f; git -C app branch --show-current", "f 1 deploy")
	r.latest("update_head: false").Apply("ok x")
	r.latest("branch: next, rev: '" + r.sh("git -C up rev-parse --short HEAD") + "'").Converges()
	r.expect("cat app/f; git -C app branch --show-current", "2 next")
	r.latest("rev: nope").Refuses("no branch or tag nope")
	r.latest("rev: --upload-pack=x").Refuses("dash")

	r.sh("rm -rf app")
	r.latest("rev: abcdef12").Apply("failed x")
	r.latest("rev: main, depth: 1").Converges()
	r.sh("commit up 3")
	r.Apply("changed x")
	r.expect("git -C app log --format=%s", "3 2")
}

func TestSubmodulesThatFailedAreFetchedByTheNextRun(t *testing.T) {
	r := newRepository(t)
	r.sh(`git config --global protocol.file.allow always; git init -q lib; commit lib a
		git -C up submodule -q add "$PWD/lib"; git -C up commit -qm lib; mv lib away`)
	r.latest("submodules: true").Apply("failed x")
	r.sh("mv away lib")
	r.Converges()
	r.expect("cat app/lib/f", "a")

	r.sh("commit lib b; git -C up/lib pull -q; git -C up commit -qam b; git -C app pull -q --no-recurse-submodules")
	r.Converges()
	r.expect("cat app/lib/f", "b")
}

func TestCredentialsStayOutOfReports(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	r := newRepository(t)
	r.Put("main.sls", fmt.Sprintf("x: {git.latest: [name: 'http://me:hunter2@%s/r', target: $DIR/app]}", server.Listener.Addr()))
	if s := r.Apply("failed x").States[0]; strings.Contains(fmt.Sprint(s.Comment, s.Changes), "hunter2") {
		t.Errorf("got %v", s)
	}
}

func TestConfig(t *testing.T) {
	r := newRepository(t)
	r.Put("main.sls", `User.Name: {git.config_set: [value: -A b, global: true]}
again: {git.config: [name: user.name, value: -A b, is_global: true]}
a.B.c: {git.config_set: [multivar: 'x,y,z', repo: $DIR/up]}`)
	r.DryRun("changed User.Name", "ok again", "changed a.B.c")
	r.Converges()
	r.expect("git config -f config user.name; git -C up config --get-all a.B.c", "-A b x y z")
	r.Put("main.sls", "a.B.c: {git.config_unset: [repo: $DIR/up]}")
	r.Refuses("several values")
	r.Put("main.sls", "a.B.c: {git.config_unset: [repo: $DIR/up, value_regex: '[xy]', all: true]}\nuser.*: {git.config_unset: [global: true]}")
	r.Converges()
	r.expect("git config -f config -l; git -C up config --get-all a.B.c", "z")
}
