package e2e

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func threeMasters(t *testing.T) *harness.Cluster {
	t.Helper()
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	c.States(greeting)
	return c
}

func followers(c *harness.Cluster) []*harness.Master {
	leader := c.Leader()
	return slices.DeleteFunc(slices.Clone(c.Masters), func(m *harness.Master) bool { return m == leader })
}

func TestMastersJoinServeHandOverAndLeave(t *testing.T) {
	c := threeMasters(t)
	c.Join("w1")
	for _, m := range c.Masters {
		must.Eventually(t, m.Dir+"/admin.yaml lists every master", func() bool {
			file := c.Read(m.Dir + "/admin.yaml")
			return !slices.ContainsFunc(c.Masters, func(other *harness.Master) bool { return !strings.Contains(file, other.Address) })
		})
		must.Equal(t, m.Dir+"/seal.key", c.Read(m.Dir+"/seal.key"), c.Read("master/seal.key"))
		c.Kmaster("apply", "--config", m.Dir+"/admin.yaml", "--master", m.Address, "--set", "word="+m.Dir, "-o", "json").Expect(0).Report("w1=changed")
		must.Equal(t, "the file", c.Read("w1.out"), m.Dir+"\n")
	}

	first := c.Leader()
	first.Signal(syscall.SIGTERM)
	first.Wait().Expect(0, "handed over leadership")
	first.Start()
	restarted := c.Masters[2]
	restarted.Kill()
	restarted.Start() // with --join and a token that is used up
	c.AwaitVoters(3)

	leader := c.Leader()
	c.Kmaster("masters", "remove", leader.Address).Expect(0, "Removed")
	leader.Wait().Expect(1, "this master was removed from the cluster")
	leader.Launch().Wait().Expect(1, "this master was removed from the cluster")
	c.AwaitVoters(2)
	c.Kmaster("masters", "list").Expect(0, "2 voters survive no more failures than 1")
	c.Kmaster("masters", "remove", "nobody").Expect(1, `there is no master "nobody"`)
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed")
}

func TestAClusterOutlivesAFrozenLeaderAndAMove(t *testing.T) {
	c := threeMasters(t)
	frozen, others := c.Leader(), followers(c)
	frozen.Signal(syscall.SIGSTOP)
	c.Token("--master", others[0].Address, "--role", "meanwhile")
	frozen.Signal(syscall.SIGCONT)
	c.Kmaster("token", "list", "--master", frozen.Address).Expect(0, "meanwhile")

	// The master that moves is needed for the quorum that records its move.
	frozen.Kill()
	others[0].Kill()
	others[0].Address = harness.FreeAddress(t)
	others[0].Start()
	c.Token("--master", others[1].Address)
	must.Eventually(t, "the new address is listed", func() bool {
		return strings.Contains(c.Read(others[1].Dir+"/admin.yaml"), others[0].Address)
	})
	c.Kmaster("masters", "remove", others[1].Address, "--master", others[1].Address).Expect(1, "there would be no quorum")
	frozen.Start()
	c.AwaitVoters(3)
}

func TestALostQuorumIsRecoveredFromOneSurvivor(t *testing.T) {
	c := threeMasters(t)
	c.Join("w1")
	survivor, lost := c.Masters[1], []*harness.Master{c.Masters[0], c.Masters[2]}
	job := c.Kmaster("apply", "--master", survivor.Address, "-o", "json").Expect(0).Report("w1=changed").ID
	for _, m := range lost {
		m.Kill()
	}
	c.Kmaster("token", "create", "--wait", "1s", "--master", survivor.Address).Expect(1, "no quorum")
	survivor.Kill()
	survivor.Start()
	c.AwaitVoters(1)
	c.Kmaster("masters", "list", "--master", survivor.Address).Expect(0, "there is no quorum: 1 of 3")
	c.Kmaster("masters", "recover", "--data-dir", survivor.Dir).Expect(1, "in use")
	c.Kmaster("masters", "recover", "--data-dir", "nowhere").Expect(1, "not a master's data folder")
	survivor.Kill()
	c.Kmaster("masters", "recover", "--data-dir", survivor.Dir).Expect(0, lost[0].Address, lost[1].Address)
	survivor.Start()
	c.Kmaster("jobs", "show", job, "-o", "json").Expect(0).Report("w1=changed")

	for _, m := range lost {
		m.Launch().Wait().Expect(1, "this master was removed from the cluster")
	}
	if err := os.RemoveAll(c.Path(lost[1].Dir)); err != nil {
		t.Fatal(err)
	}
	c.AddMaster(lost[1].Address)
	c.AwaitVoters(2)
	c.Kmaster("apply", "--master", lost[1].Address, "-o", "json").Expect(0).Report("w1=ok")
}

func TestAJoinIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	c, other := harness.NewCluster(t), harness.NewCluster(t)
	join := func(dir, token string, flags ...string) harness.Result {
		return c.Kmaster(append([]string{"serve", "--config=", "--data-dir", dir, "--listen", "127.0.0.1:0", "--join", c.Address, "--token", token}, flags...)...)
	}
	token := c.Token("--for", "master")
	join("new", c.Token()).Expect(1, "the token is for nodes")
	join("new", other.Token("--for", "master")).Expect(1, "another CA")
	join("new", "").Expect(1, "--join and --token go together")
	join("new", token, "--advertise", c.Address).Expect(1, "kmaster masters remove")
	c.Kmaster("serve", "--config=", "--data-dir", "new", "--listen", "127.0.0.1:0").Expect(1, "has begun to join")
	c.StartMinion("w1", "--token", token).Wait().Expect(1, "the token is for masters")
	c.Kmaster("token", "create", "--for", "master", "--role", "x").Expect(1, "do not go with --for master")
	c.Kmaster("masters", "remove", c.Address).Expect(1, "the last master")
	other.Master.Kill()
	join(other.Path("master"), token).Expect(1, "belongs to another cluster")

	// The cluster has let it in, and it fails before it has stored that. The token's one use is spent.
	c.Write("new/seal.key", other.Read("master/seal.key"))
	join("new", token).Expect(1, "seal.key is another cluster's key")
	must.Equal(t, "seal.key", c.Read("new/seal.key"), other.Read("master/seal.key"))
	join("newer", token).Expect(1, "used up")
	if err := os.Remove(c.Path("new/seal.key")); err != nil {
		t.Fatal(err)
	}
	c.Start("kmaster", "serve", "--config=", "--data-dir", "new", "--listen", "127.0.0.1:0", "--join", c.Address, "--token", token)
	c.AwaitVoters(2)
}
