package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.yaml.in/yaml/v4"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/tree"
	"kmaster/minion"
	"kmaster/server"
	"kmaster/test/must"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func contents(path string) string {
	data, _ := os.ReadFile(path) // a missing file reads as empty
	return string(data)
}

// cluster is a master with an admin's client.
type cluster struct {
	*client.Client
	t      *testing.T
	ctx    context.Context
	config server.Config
	master *server.Server
	admin  struct{ Master, CA, Cert, Key string }
}

func newCluster(t *testing.T, adjust ...func(*server.Config)) *cluster {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*must.Patience)
	t.Cleanup(cancel)
	c := &cluster{t: t, ctx: ctx, config: server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", Log: logger(t)}}
	for _, change := range adjust {
		change(&c.config)
	}
	c.startMaster()
	t.Cleanup(c.stopMaster)
	c.config.Listen = c.master.Address()
	must.Succeed(t, yaml.Unmarshal(must.Get(os.ReadFile(filepath.Join(c.config.DataDir, "admin.yaml"))), &c.admin))
	c.Client = c.connect(c.admin.Master, must.Patience)
	return c
}

func logger(t *testing.T) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

func (c *cluster) connect(address string, wait time.Duration) *client.Client {
	conn := must.Get(client.New(client.Config{Master: []string{address}, CA: c.admin.CA, Cert: c.admin.Cert, Key: c.admin.Key, Wait: wait}))
	c.t.Cleanup(func() { conn.Close() })
	return conn
}

func (c *cluster) startMaster() { c.master = must.Get(server.Start(c.ctx, c.config)) }

func (c *cluster) stopMaster() { must.Succeed(c.t, c.master.Close()) }

func (c *cluster) token(grant client.Grant) string {
	c.t.Helper()
	grant.Uses = max(grant.Uses, 1)
	text, _, err := c.CreateToken(c.ctx, grant, time.Hour)
	must.Succeed(c.t, err)
	return text
}

// node is a minion that a test can stop and start.
type node struct {
	minion.Daemon
	cluster *cluster
	halt    func() error
	ended   chan error
}

// newNode prepares a minion that runs commands. Tests give it only temporary folders to work in.
func (c *cluster) newNode(id string, roles ...string) *node {
	return &node{cluster: c, Daemon: minion.Daemon{
		Masters: []string{c.admin.Master}, ID: id, Token: c.token(client.Grant{Roles: roles}), DataDir: c.t.TempDir(), Log: logger(c.t),
	}}
}

// staged starts a minion under a root.
func (c *cluster) staged(id string, roles ...string) *node {
	n := c.newNode(id, roles...)
	n.Root = c.t.TempDir()
	return n.start()
}

func (n *node) launch() {
	ctx, cancel := context.WithCancel(n.cluster.ctx)
	daemon, ended := n.Daemon, make(chan error, 1)
	go func() {
		ended <- daemon.Run(ctx)
		close(ended)
	}()
	halt := sync.OnceValue(func() error { cancel(); return <-ended })
	n.halt, n.ended = halt, ended
	n.cluster.t.Cleanup(func() { must.Succeed(n.cluster.t, halt()) })
}

func (n *node) start() *node {
	n.launch()
	n.awaitOnline(true)
	return n
}

func (n *node) stop() {
	must.Succeed(n.cluster.t, n.halt())
	n.awaitOnline(false)
}

func (n *node) awaitOnline(want bool) {
	must.Eventually(n.cluster.t, fmt.Sprintf("%s has online=%v", n.ID, want), func() bool {
		found, _, _ := n.cluster.Node(n.cluster.ctx, n.ID) // it may not be enrolled yet
		return found.Online == want
	})
}

func (n *node) file(path string) string { return contents(filepath.Join(n.Root, path)) }

type files = map[string]string

func (c *cluster) upload(content files) string {
	c.t.Helper()
	dir := c.t.TempDir()
	for path, text := range content {
		must.Succeed(c.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		must.Succeed(c.t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644))
	}
	revision, err := c.Upload(c.ctx, must.Get(tree.Open(tree.Options{Dir: dir})), client.Git{Commit: "abc123"})
	must.Succeed(c.t, err)
	return revision.ID
}

// motd is a tree that writes one file on every node.
func motd(text string) files {
	return files{
		"top.sls.yaml":    "base:\n  '*': [motd]\n",
		"states/motd.sls": "/etc/motd:\n  file.managed:\n    - source: salt://motd.txt\n",
		"states/motd.txt": text,
	}
}

type outcome struct {
	client.Job
	nodes map[string]report.Node
}

func (o *outcome) observer(t *testing.T) client.Observer {
	o.nodes = map[string]report.Node{}
	return client.Observer{Node: func(id string, node report.Node) error {
		if _, seen := o.nodes[id]; seen {
			t.Errorf("%s was reported twice", id)
		}
		o.nodes[id] = node
		return nil
	}}
}

type statuses = map[string]report.NodeStatus

func (o outcome) want(t *testing.T, want statuses) {
	t.Helper()
	for id, status := range want {
		if o.nodes[id].Status != status {
			t.Fatalf("%s should be %s: %+v", id, status, o.nodes[id])
		}
	}
	if len(o.nodes) != len(want) {
		t.Fatalf("want only %v: %+v", want, o.nodes)
	}
}

func (c *cluster) submit(spec client.Spec) string {
	c.t.Helper()
	job, err := c.Submit(c.ctx, spec)
	must.Succeed(c.t, err)
	return job.ID
}

func (c *cluster) await(id string) (o outcome) {
	c.t.Helper()
	var err error
	o.Job, err = c.Watch(c.ctx, id, o.observer(c.t))
	must.Succeed(c.t, err)
	return o
}

func (c *cluster) show(id string) (o outcome) {
	c.t.Helper()
	var err error
	o.Job, err = c.Show(c.ctx, id, o.observer(c.t))
	must.Succeed(c.t, err)
	return o
}

func (c *cluster) run(spec client.Spec) outcome {
	c.t.Helper()
	return c.await(c.submit(spec))
}

func (c *cluster) apply(content files) outcome {
	c.t.Helper()
	return c.run(client.Spec{Kind: client.Apply, Revision: c.upload(content), Wait: must.Patience})
}

func shell(script string) client.Spec {
	return client.Spec{Kind: client.Exec, Argv: []string{"sh", "-c", script}, Wait: must.Patience}
}

// gate is a command that logs its start and then waits to be let through.
type gate struct{ log, open string }

func newGate(t *testing.T) gate {
	dir := t.TempDir()
	return gate{filepath.Join(dir, "log"), filepath.Join(dir, "open")}
}

func (g gate) enter(c *cluster) string {
	c.t.Helper()
	id := c.submit(shell(fmt.Sprintf("echo ran >>'%s'; until [ -e '%s' ]; do sleep 0.02; done; echo through", g.log, g.open)))
	must.Eventually(c.t, "the command runs", func() bool { return contents(g.log) != "" })
	return id
}

func (g gate) release(t *testing.T) { must.Succeed(t, os.WriteFile(g.open, nil, 0o600)) }
