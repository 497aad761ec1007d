package git_test

import "testing"

func (r repository) detached(arguments string) repository {
	r.Put("main.sls", "x: {git.detached: [name: 'file://$DIR/up', target: $DIR/app, "+arguments+"]}")
	return r
}

func TestDetached(t *testing.T) {
	r := newRepository(t)
	r.sh("mkdir app; touch app/junk")
	r.detached("rev: v1").Refuses("force_clone")
	r.detached("rev: v1, force_clone: true").Converges()
	r.expect("ls app; cat app/f; git -C app rev-parse --abbrev-ref HEAD", "f 1 HEAD")
	r.sh("commit up 3")
	r.detached("rev: main, fetch_remote: false").Converges()
	r.expect("cat app/f", "2")
	r.detached("rev: main").Converges()
	r.detached("rev: nope").Refuses("no branch or tag nope")
	r.detached("rev: nope, fetch_remote: false").Refuses("has not fetched nope")

	r.sh("echo mine >app/f")
	r.detached("rev: main").Apply("ok x")
	r.detached("rev: v1").DryRun("unknown x")
	r.Apply("failed x")
	r.detached("rev: v1, force_checkout: true").Converges()
	r.sh("echo mine >app/f")
	r.detached("rev: v1, hard_reset: true").Converges()
	r.expect("cat app/f", "1")

	r.detached("rev: '" + r.sh("git -C up rev-parse HEAD; mv up away") + "'").Converges()
	r.expect("cat app/f", "3")
}

func TestDetachedFinishesACloneWithNoFiles(t *testing.T) {
	r := newRepository(t)
	r.detached("rev: abcdef12").Apply("failed x")
	r.detached("rev: main").Converges()
	r.expect("cat app/f", "2")
}

func TestATagThatLooksLikeACommit(t *testing.T) {
	r := newRepository(t)
	r.sh("git -C up tag 20240101 v1")
	r.detached("rev: 20240101").Converges()
	r.sh("git -C up tag -f 20240101 main")
	r.Converges()
	r.expect("cat app/f", "2")
}
