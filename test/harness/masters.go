package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kmaster/test/must"
)

// Master is one master of a cluster. It outlives its processes.
type Master struct {
	*Process        // the latest
	Dir      string // in the workspace
	Address  string // that it listens on
	Flags    []string
	cluster  *Cluster
}

// NewClusterOf starts count masters, each with the given flags of `kmaster serve`, and waits until all vote.
func NewClusterOf(t testing.TB, count int, flags ...string) *Cluster {
	t.Helper()
	c := NewCluster(t, flags...)
	for range count - 1 {
		c.AddMaster(FreeAddress(t), flags...)
	}
	c.AwaitVoters(count)
	return c
}

// AddMaster starts a master that listens on address and joins the cluster. It may have no vote yet.
func (c *Cluster) AddMaster(address string, flags ...string) *Master {
	c.t.Helper()
	m := &Master{
		Dir: fmt.Sprint("master", len(c.Masters)+1), Address: address, cluster: c,
		Flags: append([]string{"--join", c.Addresses(), "--token", c.Token("--for", "master")}, flags...),
	}
	c.Masters = append(c.Masters, m)
	m.Start()
	return m
}

// Start starts the master, or starts it again, and waits until it listens. It needs no quorum.
func (m *Master) Start() {
	m.cluster.t.Helper()
	m.Launch().Await("serving")
}

// Launch starts the master and does not wait for it.
func (m *Master) Launch() *Process {
	m.cluster.t.Helper()
	m.Process = m.cluster.Start("kmaster", append([]string{"serve", "--config=", "--data-dir", m.Dir, "--listen", m.Address}, m.Flags...)...)
	return m.Process
}

// Advertised is the address under which the cluster lists the master.
func (m *Master) Advertised() string {
	if at := slices.Index(m.Flags, "--advertise"); at >= 0 {
		return m.Flags[at+1]
	}
	return m.Address
}

// Addresses returns the addresses of all masters, for --master.
func (c *Cluster) Addresses() string {
	var addresses []string
	for _, m := range c.Masters {
		addresses = append(addresses, m.Address)
	}
	return strings.Join(addresses, ",")
}

// MasterStatus is an entry of `kmaster masters list -o json`.
type MasterStatus struct {
	Address   string `json:"address"`
	ID        string `json:"id"`
	Leader    bool   `json:"leader"`
	Voter     bool   `json:"voter"`
	Reachable bool   `json:"reachable"`
}

// ListMasters lists the masters, as the first to answer sees them.
func (c *Cluster) ListMasters() []MasterStatus {
	c.t.Helper()
	var masters []MasterStatus
	c.Kmaster("masters", "list", "--master", c.Addresses(), "-o", "json").Expect(0).Decode(&masters)
	return masters
}

// AwaitVoters waits until count masters vote and answer.
func (c *Cluster) AwaitVoters(count int) {
	c.t.Helper()
	must.Eventually(c.t, fmt.Sprint(count, " masters vote and answer"), func() bool {
		return len(slices.DeleteFunc(c.ListMasters(), func(m MasterStatus) bool { return !m.Voter || !m.Reachable })) == count
	})
}

// Leader waits until a running master is said to lead, and returns it.
func (c *Cluster) Leader() (leader *Master) {
	c.t.Helper()
	must.Eventually(c.t, "a master leads", func() bool {
		for _, listed := range c.ListMasters() {
			for _, m := range c.Masters {
				if listed.Leader && listed.Reachable && listed.Address == m.Advertised() && m.Running() {
					leader = m
				}
			}
		}
		return leader != nil
	})
	return leader
}
