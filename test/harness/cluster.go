package harness

import (
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"kmaster/test/must"
)

// Cluster is a workspace with a running master. Its kmaster commands carry the admin's credentials.
type Cluster struct {
	*Workspace
	Address string   // of the first master
	Master  *Process // its process, as StartMaster left it
	Masters []*Master
}

// NewCluster starts a master with the given flags of `kmaster serve`, and its data in the workspace's folder "master".
func NewCluster(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	return NewWorkspace(t).StartCluster(flags...)
}

// StartCluster is NewCluster in a workspace that has been set up.
func (w *Workspace) StartCluster(flags ...string) *Cluster {
	w.t.Helper()
	c := &Cluster{Workspace: w, Address: FreeAddress(w.t)}
	c.Masters = []*Master{{Dir: "master", Address: c.Address, Flags: flags, cluster: c}}
	c.StartMaster()
	c.Env = append(c.Env, "KMASTER_CONFIG="+c.Path("master/admin.yaml"))
	return c
}

// StartMaster starts the first master, or starts it again, and waits until it answers.
func (c *Cluster) StartMaster() {
	c.t.Helper()
	c.Masters[0].Start()
	c.Master = c.Masters[0].Process
	c.Kmaster("nodes", "list", "--config", "master/admin.yaml", "--wait", must.Patience.String()).Expect(0)
}

// Kmaster runs a kmaster command to its end.
func (c *Cluster) Kmaster(args ...string) Result {
	c.t.Helper()
	return c.Run("kmaster", args...)
}

// Token returns a join token, made with the given flags of `kmaster token create`.
func (c *Cluster) Token(flags ...string) string {
	c.t.Helper()
	return c.Kmaster(append([]string{"token", "create"}, flags...)...).Expect(0).Line()
}

// Join enrols a minion with a new token, and waits until it is online. The minion has no --root, so the test's
// states must keep to the workspace.
func (c *Cluster) Join(id string, tokenFlags ...string) *Process {
	c.t.Helper()
	minion := c.StartMinion(id, "--token", c.Token(tokenFlags...))
	c.AwaitOnline(id, true)
	return minion
}

// StartMinion starts a minion, with its data in the workspace's folder "minions/ID", and does not wait for it.
func (c *Cluster) StartMinion(id string, flags ...string) *Process {
	c.t.Helper()
	return c.Start("kminion", append([]string{"run", "--master", c.Addresses(), "--id", id, "--data-dir", c.Path("minions/" + id)}, flags...)...)
}

// Node is an entry of `kmaster nodes list -o json`.
type Node struct {
	ID       string   `json:"id"`
	Roles    []string `json:"roles"`
	Provider string   `json:"provider"`
	Online   bool     `json:"online"`
	Revision string   `json:"revision"`
}

// Nodes lists the enrolled nodes.
func (c *Cluster) Nodes() []Node {
	c.t.Helper()
	var nodes []Node
	c.Kmaster("nodes", "list", "-o", "json").Expect(0).Decode(&nodes)
	return nodes
}

// AwaitOnline waits until the master lists the node as online, or as offline.
func (c *Cluster) AwaitOnline(id string, online bool) {
	c.t.Helper()
	must.Eventually(c.t, fmt.Sprintf("%s is listed with online=%v", id, online), func() bool {
		return slices.ContainsFunc(c.Nodes(), func(node Node) bool { return node.ID == id && node.Online == online })
	})
}

var portsTried atomic.Int32

// FreeAddress returns a loopback address that nothing listens on. Its port lies below those that the kernel hands
// out by itself, so that it stays free while a test has its master down.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first, count, perProcess = 12000, 20000, 200
	for range count {
		port := first + (os.Getpid()*perProcess+int(portsTried.Add(1)))%count
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}
