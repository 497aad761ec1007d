package etcd_test

import "testing"

func TestTheLeaderHandsOverBeforeItLeaves(t *testing.T) {
	t.Parallel()
	for _, on := range []string{"a", "b"} {
		f := running(t, "a", "b")
		f.machines[on].with("a: {etcd.member_absent: [$CLUSTER]}").Converges()
		f.expectChanges("lead b", "remove a")
	}
}

func TestRemovalsThatWouldHarmAreRefused(t *testing.T) {
	t.Parallel()
	running(t, "a").machines["a"].with("a: {etcd.member_absent: [$CLIENT]}").Refuses("a is etcd's last member")

	f := running(t, "a", "b", "c")
	f.wait = "0"
	f.machines["c"].stop()
	a := f.machines["a"]
	a.with("b: {etcd.member_absent: [$CLIENT]}").Refuses("no quorum without b, since c does not answer")
	f.machines["b"].stop()
	a.with("c: {etcd.member_absent: [$CLUSTER]}").Refuses("restore a snapshot")
	a.with(added+promoted+pruned).Apply("ok added", "ok promoted", "ok pruned")
	f.expectChanges()
}

func TestForgottenMembersLeaveTheDeadOneFirst(t *testing.T) {
	t.Parallel()
	f := running(t, "a", "b", "c")
	f.machines["c"].stop()
	f.enrolled = []string{"a"}
	f.machines["a"].previews(pruned, "Remove b, c from etcd")
	f.machines["a"].with("a: {etcd.members_pruned: [$CLUSTER]}").Converges()
	f.expectChanges("remove c", "remove b")
}

func TestARunWithNoMasterRemovesNobody(t *testing.T) {
	t.Parallel()
	f := running(t, "a", "b")
	f.enrolled = []string{"a"} // all that its mine knows
	a := f.machines["a"]
	a.Job.Authority = nil
	a.with(added+promoted+pruned).Apply("ok added", "ok promoted", "skipped pruned")
	f.expect("a", "b")
}
