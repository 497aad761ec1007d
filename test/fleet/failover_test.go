package fleet

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/server"
	"kmaster/test/must"
)

// grow adds two masters, and returns the addresses of all three.
func (c *cluster) grow() []string {
	addresses := []string{c.admin.Master}
	for range 2 {
		master := must.Get(server.Start(c.ctx, server.Config{
			DataDir: c.t.TempDir(), Listen: "127.0.0.1:0", Log: logger(c.t), Join: addresses[:1], Token: c.token(client.Grant{Master: true}),
		}))
		c.t.Cleanup(func() { must.Succeed(c.t, master.Close()) })
		addresses = append(addresses, master.Address())
	}
	return addresses
}

func TestAnUploadThatIsCutOffEndsAtAnotherMaster(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.staged("a")
	c.grow()
	must.Eventually(t, "the node has heard of the new masters", func() bool { return contents(n.DataDir+"/masters.json") != "" })
	link := newRelay(t, c.admin.Master)
	c.Client = c.connect(link.address, must.Patience)

	large := make([]byte, 8<<20)
	must.Get(rand.NewChaCha8([32]byte{}).Read(large))
	go func() {
		for link.up.Load() < 1<<20 && c.ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		link.setCut(true)
	}()
	c.apply(motd(string(large))).want(t, statuses{"a": "changed"})
	if n.file("etc/motd") != string(large) {
		t.Error("the file did not arrive whole")
	}
}

func TestEveryMasterShowsTheProgressOfANode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	addresses := c.grow()
	c.newNode("a").start()
	g := newGate(t)
	id := g.enter(c)
	for _, address := range addresses {
		ctx, seen := context.WithCancel(c.ctx)
		_, err := c.connect(address, must.Patience).Watch(ctx, id, client.Observer{Progress: func(p client.Progress) {
			if len(p.Running) == 1 && p.Running[0].Total == 1 {
				seen()
			}
		}})
		seen()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("at %s the watch ended with %v", address, err)
		}
	}
	g.release(t)
	c.await(id).want(t, statuses{"a": "changed"})
}
