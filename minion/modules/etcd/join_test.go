package etcd_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func (m *machine) previews(sls string, texts ...string) {
	m.T.Helper()
	said := statetest.Describe(m.with(sls).DryRun())
	for _, text := range texts {
		if !strings.Contains(said, text) {
			m.T.Fatalf("the dry run of %s lacks %q:\n%s", m.id, text, said)
		}
	}
}

func TestNewNodesMakeOneCluster(t *testing.T) {
	t.Parallel()
	for _, ids := range [][]string{{"a"}, {"a", "b"}, {"a", "b", "c"}} {
		f := newFleet(t, ids...)
		f.machines["a"].previews(added+promoted+pruned, "Start a new etcd cluster with a")
		must.Succeed(t, f.applyTogether(ids...))
		f.expect(ids...)
		for _, m := range f.machines {
			m.with(added+promoted+pruned).Apply("ok added", "ok promoted", "ok pruned")
			must.Equal(t, "the settings for a first start", m.Files()["initial"], "")
		}
	}
}

func TestNodesThatSortFirstJoinTheRunningCluster(t *testing.T) {
	t.Parallel()
	f := running(t, "c")
	a, b := f.enrol("a"), f.enrol("b")
	f.machines["c"].with(added+promoted+pruned).Apply("ok added", "ok promoted", "ok pruned")
	a.previews(added+promoted+pruned, "Add a to etcd as a learner", "Promote a")
	must.Succeed(t, a.apply(2))
	a.with("x: {etcd.member_promoted: [$OWN]}").Converges()
	must.Succeed(t, b.apply(3))
	f.expect("a", "b", "c")
}

func TestAStoppedClusterIsNotReplaced(t *testing.T) {
	t.Parallel()
	f := running(t, "c")
	f.machines["c"].stop()
	f.enrol("a")
	f.enrol("b")
	f.wait = "1"
	must.FailWith(t, f.applyTogether("a", "b"), "If a cluster is stopped there, start it")
	f.expect("c")
}

func TestAnOnlyMemberThatHasLostItsDataStartsNoEmptyCluster(t *testing.T) {
	t.Parallel()
	f := running(t, "a")
	f.wait = "0"
	a := f.machines["a"]
	a.loseData()
	a.with(added).Refuses("kubernetes.restore")
	must.Succeed(t, os.Remove(a.Dir+"/id"))
	must.Succeed(t, a.apply(3))
}

func TestAMemberThatServesOnlyItsOwnNodeIsNamed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "a")
	f.machines["a"].onlyLocal = true
	must.Succeed(t, f.applyTogether("a"))
	f.enrol("b").with(added).Refuses("`kmaster apply --target a` first")
}

func TestAFirstMemberThatIsStillStartingIsWaitedFor(t *testing.T) {
	t.Parallel()
	f := running(t, "a")
	f.lock.Lock()
	f.clusters[0].members[0].ClientURLs = nil
	f.lock.Unlock()
	f.wait = "1"
	must.FailWith(t, f.enrol("b").apply(1), "gave up after")
}

func TestNodesOfTwoClustersAreRefused(t *testing.T) {
	t.Parallel()
	f := running(t, "a")
	f.forget("a")
	b := f.enrol("b")
	must.Succeed(t, b.apply(3))
	f.enrolled = []string{"a", "b"}
	b.with(added).Refuses("a and b are in different etcd clusters")
	b.stop()
	b.with(added).Refuses("move $DIR/data/member away")
}

func TestAMemberThatHasLostItsDataJoinsAgain(t *testing.T) {
	t.Parallel()
	f := running(t, "a", "b", "c")
	f.machines["b"].loseData()
	f.machines["b"].previews(added, "Remove the old member b. Add b")
	must.Succeed(t, f.applyTogether("b"))
	f.expectChanges("remove b", "promote b")
}

func TestANewNodeTakesTheAddressOfAForgottenOne(t *testing.T) {
	t.Parallel()
	f := running(t, "a", "b", "c")
	f.machines["b"].stop()
	d := f.enrol("d")
	d.address = f.machines["b"].address
	d.with(added).Refuses("b and d both have the peer URL")
	f.forget("b")
	must.Succeed(t, d.apply(3))
	f.expect("a", "c", "d")
}

func TestNoNodeJoinsWhileAMemberIsDown(t *testing.T) {
	t.Parallel()
	f := running(t, "a", "b", "c")
	f.machines["b"].stop()
	f.wait = "0"
	f.enrol("d").with(added).Refuses("while b does not answer")
}

func TestARemovedMemberKeepsItsDataAsideAndJoinsAgain(t *testing.T) {
	t.Parallel()
	f := running(t, "a", "b")
	f.machines["a"].with("b: {etcd.member_absent: [$CLIENT]}").Converges()
	must.Succeed(t, f.applyTogether("b"))
	f.expect("a", "b")
	must.Equal(t, "old logs", len(must.Get(filepath.Glob(f.machines["b"].Dir+"/data/member.old-*/wal/0.wal"))), 1)
}

func TestAMemberFollowsItsNodeToANewAddress(t *testing.T) {
	t.Parallel()
	f := running(t, "a", "b", "c")
	c := f.machines["c"]
	c.stop()
	c.address = f.network + "9"
	c.with("x: {etcd.member_added: [$OWN, data_dir: $DIR/data]}").Converges()
	must.Succeed(t, c.apply(3))
	f.expectChanges()
}

func TestALearnerThatNeverStartsMakesWay(t *testing.T) {
	t.Parallel()
	f := running(t, "a")
	must.Succeed(t, f.enrol("b").apply(1))
	f.wait = "3"
	must.Succeed(t, f.enrol("c").apply(3))
	must.Succeed(t, f.applyTogether("b"))
	f.expect("a", "b", "c")
}

func TestTheNextApplyFinishesOneThatWasKilled(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			f := running(t, "m", "n", "o")
			for _, fresh := range []string{"a", "z", "b"} {
				m := f.machines[f.enrolled[random.IntN(len(f.enrolled))]]
				switch random.IntN(3) {
				case 0:
					m.loseData()
				case 1:
					m.stop()
					f.forget(m.id)
					fallthrough
				default:
					m = f.enrol(fresh)
				}
				must.Succeed(t, m.apply(1+random.IntN(2)))
				if random.IntN(2) == 0 { // by a reboot
					m.stop()
					must.Succeed(t, os.Remove(m.Dir+"/initial"))
				}
				must.Succeed(t, f.applyTogether(f.enrolled...))
				f.expect(f.enrolled...)
			}
		})
	}
}
