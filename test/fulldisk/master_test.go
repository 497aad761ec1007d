//go:build fulldisk

package fulldisk

import (
	"strings"
	"syscall"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func loneMaster(t *testing.T) (*harness.Cluster, *harness.Master, disk) {
	t.Parallel()
	c := harness.NewCluster(t)
	d := moveMaster(t, c, c.Masters[0], 8<<10)
	c.Join("w1")
	return c, c.Masters[0], d
}

func TestAnUploadThatDoesNotFitLeavesTheMasterWorking(t *testing.T) {
	c, _, d := loneMaster(t)
	c.States(copied)
	c.Write("states/big", noise(9<<10))
	c.Kmaster("apply").Expect(1, "the disk that holds master/blobs is full")
	d.wantNoTemporaries()
	c.Kmaster("ping").Expect(0)

	c.Write("states/big", noise(100))
	d.fill()
	c.Kmaster("apply").Expect(1, "is full")
	d.free()
	c.Kmaster("apply").Expect(0)
	if c.Read("out/big") != c.Read("states/big") {
		t.Error("the file differs")
	}
}

func TestAResultWaitsForSpaceOnTheMaster(t *testing.T) {
	c, m, d := loneMaster(t)
	c.Write("output", noise(100)+"THE END")
	job := hold(c)
	d.fill()
	c.Write("go", "")
	m.Await("the disk that holds master/results is full")
	d.free()
	c.Kmaster("jobs", "watch", job).Expect(0, "THE END")
	d.wantNoTemporaries()
	if c.Read("ran") != "ran\n" {
		t.Errorf("the job ran as %q", c.Read("ran"))
	}
}

// fillLog submits large jobs until one finds no room, and returns those that were acknowledged.
func fillLog(t *testing.T, c *harness.Cluster) (jobs []string, refusal harness.Result) {
	t.Helper()
	for range 50 {
		r := c.Kmaster("exec", "--target", "w1", "--detach", "--wait", "1s", "--", "true", noise(100))
		if r.Code != 0 {
			return jobs, r
		}
		jobs = append(jobs, r.Line())
	}
	t.Fatal("a full disk took 5 MiB of jobs")
	return nil, refusal
}

func TestAFullRaftLogRefusesChangesUntilThereIsSpace(t *testing.T) {
	c, m, d := loneMaster(t)
	d.fill()
	jobs, refusal := fillLog(t, c)
	if !strings.Contains(refusal.Stderr, "the disk that holds master/raft is full") {
		t.Errorf("the refusal: %+v", refusal)
	}
	c.Kmaster("jobs").Expect(0)
	c.Kmaster("ping", "--wait", "1s").Expect(1, "the disk that holds master/raft is full")
	d.free()
	c.Kmaster("ping").Expect(0)
	m.Kill()
	m.Start()
	for _, job := range jobs {
		c.Kmaster("jobs", "show", job).Expect(0)
	}
}

func TestStoppingAndStartingOnAFullDiskLosesNothing(t *testing.T) {
	c, m, d := loneMaster(t)
	job := c.Kmaster("exec", "--target", "w1", "-o", "json", "--", "echo", "kept").Expect(0).Report("w1=changed").ID
	d.fill()
	m.Signal(syscall.SIGTERM)
	m.Wait().Expect(0, "cannot take a snapshot", "no space left on device")
	m.Launch().Wait().Expect(1, "the disk that holds master", "is full")
	d.free()
	m.Start()
	c.Kmaster("jobs", "show", job).Expect(0, "kept")
	d.wantNoTemporaries()
}

func TestAFirstStartOrARestoreOrABackupThatDoesNotFit(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	d := mount(t, c.Path("small"), 2<<10)
	c.Env = append(c.Env, "KMASTER_PASSPHRASE=p")
	c.Kmaster("backup", "whole.age").Expect(0)
	d.fill()
	c.Kmaster("backup", "small/b.age").Expect(1, "the disk that holds small is full")
	d.leave(8)
	c.Kmaster("restore", "whole.age", "--data-dir", "small/restored").Expect(1, "the disk that holds small/restored", "is full")
	if c.Exists("small/restored") || c.Exists("small/b.age") {
		t.Error("something was left behind")
	}

	// Each attempt gets a little further than the last.
	for kib := 0; ; kib += 4 {
		d.leave(kib)
		master := c.Start("kmaster", "serve", "--config=", "--data-dir", "small/new", "--listen", "127.0.0.1:0")
		must.Eventually(t, "the master serves or ends", func() bool { return !master.Running() || strings.Contains(master.Output(), "serving") })
		if master.Running() && kib > 0 {
			break
		}
		master.Wait().Expect(1, "the disk that holds small/new", "is full")
	}
	d.free()
	c.Kmaster("token", "create", "--config", "small/new/admin.yaml").Expect(0)
	d.wantNoTemporaries()
}

func TestTwoMastersGoOnWhenTheThirdIsFull(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	c.Env = append(c.Env, "KMASTER_MASTER="+c.Addresses())
	m := c.Masters[2]
	d := moveMaster(t, c, m, 8<<10)
	c.Join("w1")
	d.fill()
	var job string
	must.Eventually(t, "the full master has stopped", func() bool {
		job = c.Kmaster("exec", "--target", "w1", "-o", "json", "--", "echo", "kept", noise(100)).Expect(0).Report("w1=changed").ID
		return !m.Running()
	})
	m.Wait().Expect(1, "the disk that holds master3/raft is full")
	d.free()
	m.Start()
	c.Kmaster("jobs", "show", job, "--master", m.Address).Expect(0, "kept")
}
