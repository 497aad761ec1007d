package git_test

import "testing"

func (r repository) cloned(arguments string) repository {
	r.Put("main.sls", "x: {git.cloned: [name: 'file://$DIR/up', target: $DIR/app, "+arguments+"]}")
	return r
}

func TestACloneIsNeverUpdated(t *testing.T) {
	r := newRepository(t)
	r.sh("git -C up branch old v1; mkdir app; touch app/junk")
	r.cloned("").Refuses("not empty")
	r.sh("rm app/junk")
	r.cloned("branch: nope").Refuses("no branch or tag nope")
	r.cloned("").Converges()
	r.sh("commit up 3; git -C up branch new; mv up away")
	r.Apply("ok x")
	r.cloned("branch: new").Refuses("does not fetch")
	r.cloned("branch: old").Converges()
	r.expect("cat app/f; git -C app status -sb", "1 ## old...origin/old")
	r.cloned("branch: v1").Converges()
	r.cloned("branch: main").Converges()
	r.sh("echo mine >app/f")
	r.cloned("branch: old").DryRun("unknown x")
	r.Apply("failed x")
	r.expect("cat app/f", "mine")
}

func TestACloneWithinAnotherCheckout(t *testing.T) {
	r := newRepository(t)
	r.sh("git init -q .; mkdir app")
	r.cloned("branch: v1").Converges()
	r.expect("cat app/f", "1")
}
