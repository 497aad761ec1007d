package fleet

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/server"
	"kmaster/test/must"
)

// growMasters adds two masters, and returns all three once any two can elect a leader. For that each must know that
// all vote, which the leader does before the others.
func (c *cluster) growMasters() []*server.Server {
	masters := []*server.Server{c.master}
	for range 2 {
		master := must.Get(server.Start(c.ctx, server.Config{
			DataDir: c.t.TempDir(), Listen: "127.0.0.1:0", Log: logger(c.t), Join: []string{c.admin.Master}, Token: c.token(client.Grant{Master: true}),
		}))
		c.t.Cleanup(func() { must.Succeed(c.t, master.Close()) })
		masters = append(masters, master)
	}
	for _, m := range masters {
		must.Eventually(c.t, "each master knows that all three vote and answer", func() bool {
			return len(m.Store.Staying("")) == 3 && !slices.ContainsFunc(masters, func(other *server.Server) bool { return !m.Store.Answers(other.Store.ID) })
		})
	}
	return masters
}

// grow is growMasters for a test that needs only the addresses.
func (c *cluster) grow() []string {
	masters := c.growMasters()
	return []string{c.admin.Master, masters[1].Address(), masters[2].Address()}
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
