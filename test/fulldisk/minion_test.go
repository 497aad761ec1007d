//go:build fulldisk

package fulldisk

import (
	"os"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func smallMinion(t *testing.T) (*harness.Cluster, *harness.Process, disk) {
	t.Parallel()
	c := harness.NewCluster(t)
	d := mount(t, c.Path("minions/w1"), 1<<10)
	return c, c.Join("w1"), d
}

const restart = "\nrestart: {cmd.wait: [name: 'echo restarted >>$DIR/log', watch: [file: big]]}"

func TestAManagedFileThatDoesNotFitStaysAsItWas(t *testing.T) {
	c, _, _ := smallMinion(t)
	d := mount(t, c.Path("out"), 1<<10)
	c.States(copied + restart)
	c.Write("out/big", "old")
	c.Write("states/big", noise(100))
	d.fill()
	c.Kmaster("apply").Expect(1, "cannot write "+c.Path("out/big")+": the disk that holds "+d.dir+" is full")
	d.wantNoTemporaries()
	if c.Read("out/big") != "old" || c.Exists("log") {
		t.Fatal("the file was changed, or its watcher ran")
	}
	d.free()
	c.Kmaster("apply").Expect(0)
	if c.Read("out/big") != c.Read("states/big") || c.Read("log") != "restarted\n" {
		t.Errorf("the file differs, or the log: %q", c.Read("log"))
	}
}

func TestNothingChangesThatTheJournalCannotRecord(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	d := mount(t, w.Path("data"), 1<<10)
	w.States(copied + restart)
	w.Write("states/big", "old")
	w.Run("kminion", "apply", "--data-dir", "data").Expect(0)
	w.Write("states/big", "new")
	d.fill()
	w.Run("kminion", "apply", "--data-dir", "data").Expect(1, "data is full")
	d.wantNoTemporaries()
	if w.Read("out/big") != "old" {
		t.Fatal("the file was changed with no record of the restart that it calls for")
	}
	d.free()
	w.Run("kminion", "apply", "--data-dir", "data").Expect(0)
	if w.Read("out/big") != "new" || w.Read("log") != "restarted\nrestarted\n" {
		t.Errorf("the file is %q, and the log %q", w.Read("out/big"), w.Read("log"))
	}
}

func TestOldRevisionsMakeWayInAFullCache(t *testing.T) {
	c, _, d := smallMinion(t)
	c.States(copied)
	for range 3 {
		c.Write("states/big", noise(600))
		c.Kmaster("apply").Expect(0)
	}
	whole := c.Read("states/big")
	c.Write("states/big", noise(1100))
	c.Kmaster("apply").Expect(1, "the disk that holds "+d.dir+"/blobs is full")
	d.wantNoTemporaries()
	if c.Read("out/big") != whole {
		t.Error("the file was changed")
	}
}

func TestAResultOutlivesAFullDiskAndAKill(t *testing.T) {
	c, minion, d := smallMinion(t)
	c.Write("output", noise(20)+"THE END")
	job := hold(c)
	c.Master.Kill()
	d.fill()
	c.Write("go", "")
	must.Eventually(t, "the result is on disk", func() bool { return len(c.Read("minions/w1/outbox/"+job)) > 10<<10 })
	minion.Kill()
	d.fill()
	c.StartMaster()
	c.StartMinion("w1")
	c.Kmaster("jobs", "watch", job).Expect(0, "THE END")
}

func TestAResultThatDoesNotFitIsDeliveredFromMemory(t *testing.T) {
	c, _, d := smallMinion(t)
	c.Write("output", noise(300)+"THE END")
	job := hold(c)
	d.fill()
	c.Write("go", "")
	c.Kmaster("jobs", "watch", job).Expect(0, "THE END")
}

func TestAFullNodeRunsAJobOnlyIfItCanRecordIt(t *testing.T) {
	c, minion, d := smallMinion(t)
	d.fill()
	c.Kmaster("exec", "--target", "w1", "--", "rm", c.Path("minions/w1/filler")).Expect(0)

	minion.Kill()
	must.Succeed(t, os.RemoveAll(c.Path("minions/w1/outbox")))
	must.Succeed(t, os.RemoveAll(c.Path("minions/w1/outbox.spare")))
	d.fill()
	c.StartMinion("w1")
	c.Kmaster("exec", "--target", "w1", "--", "touch", c.Path("ran")).Expect(1, "nothing was run", "outbox is full")
	if c.Exists("ran") {
		t.Error("the job ran")
	}
	d.free()
	c.Kmaster("exec", "--target", "w1", "--", "true").Expect(0)
}
