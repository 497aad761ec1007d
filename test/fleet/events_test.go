package fleet

import (
	"slices"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/event"
	"kmaster/internal/api/report"
	"kmaster/server"
	"kmaster/test/must"
)

// awaitEvents waits until the events of some types are just these.
func (c *cluster) awaitEvents(types []string, want ...string) {
	c.t.Helper()
	var got []string
	defer func() {
		if c.t.Failed() {
			c.t.Logf("got %q, want %q", got, want)
		}
	}()
	must.Eventually(c.t, "the events are as wanted", func() bool {
		got = nil
		must.Succeed(c.t, c.Events(c.ctx, client.EventQuery{Types: types}, func(e event.Document) error {
			got = append(got, e.Type+" "+e.Node)
			return nil
		}))
		return slices.Equal(got, want)
	})
}

func TestANodesLifeInTheFeed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, func(config *server.Config) { config.LostAfter = 5 * time.Second })
	n, nodes := c.watching("n1", "report"), []string{"node/*"}
	tree := oneSLS("conf: {file.managed: [name: /conf, contents: good]}")
	c.apply(tree).want(t, statuses{"n1": report.NodeChanged})
	n.spoil("conf")
	c.awaitEvents(nodes, "node/joined n1", "node/drifted n1")

	// Neither restart makes an event, which the next list would show.
	n.stop()
	n.start().awaitDrifted("conf")
	c.stopMaster()
	c.startMaster()
	n.awaitDrifted("conf")

	n.stop()
	c.awaitEvents(nodes, "node/joined n1", "node/drifted n1", "node/offline n1")
	c.stopMaster()
	c.startMaster()
	n.start().awaitDrifted("conf")
	c.apply(tree).want(t, statuses{"n1": report.NodeChanged})
	c.awaitEvents(nodes, "node/joined n1", "node/drifted n1", "node/offline n1", "node/online n1", "node/in_sync n1")
}

func TestARepairSendsEventsAndACheckNone(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	reporter, repairer := c.watching("reporter", "report"), c.watching("repairer", "repair")
	c.apply(oneSLS(`
conf: {file.managed: [name: /conf, contents: good]}
app/{{ grains.id }}: {event.wait: [watch: [conf]]}`)).want(t, statuses{"reporter": report.NodeChanged, "repairer": report.NodeChanged})
	reporter.spoil("conf")
	reporter.awaitDrifted("conf")
	c.awaitEvents([]string{"node/drifted"}, "node/drifted reporter")
	repairer.spoil("conf")
	c.awaitEvents([]string{"node/drifted", "node/repaired", "node/in_sync"},
		"node/drifted reporter", "node/drifted repairer", "node/repaired repairer", "node/in_sync repairer")
	c.awaitEvents([]string{"app/repairer"}, "app/repairer repairer", "app/repairer repairer")
	c.awaitEvents([]string{"app/reporter"}, "app/reporter reporter")
}
