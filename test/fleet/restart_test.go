package fleet

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/server"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func (c *cluster) logEntries() int {
	request := must.Get(http.NewRequestWithContext(c.ctx, http.MethodGet, "http://"+c.config.MetricsListen+"/metrics", nil))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must.Succeed(c.t, err)
	defer response.Body.Close()
	value := regexp.MustCompile(`(?m)^\w+_raft_commit_index (.*)$`).FindSubmatch(must.Get(io.ReadAll(response.Body)))[1]
	return int(must.Get(strconv.ParseFloat(string(value), 64)))
}

func (c *cluster) awaitAllOnline(count int) {
	must.Eventually(c.t, "all nodes are online", func() bool {
		time.Sleep(time.Duration(count) * time.Millisecond) // a listing is costly
		nodes := must.Get(c.Nodes(c.ctx, ""))
		return len(nodes) == count && !slices.ContainsFunc(nodes, func(n client.Node) bool { return !n.Online })
	})
}

func restartUnder(t *testing.T, count int) {
	c := newCluster(t, func(config *server.Config) { config.MetricsListen = harness.FreeAddress(t) })
	c.ctx = t.Context() // a large fleet outlasts the usual limit
	restart := func() int {
		before := c.logEntries()
		c.stopMaster()
		c.startMaster()
		return before
	}
	before := restart()
	alone := c.logEntries() - before

	token, want := c.token(client.Grant{Uses: count}), statuses{}
	for i := range count {
		n := &node{cluster: c}
		n.Masters, n.ID, n.Token, n.DataDir, n.Log = []string{c.admin.Master}, fmt.Sprint("n", i), token, t.TempDir(), slog.New(slog.DiscardHandler)
		n.launch()
		want[n.ID] = report.NodeOK
		if len(want)%200 == 0 {
			c.awaitAllOnline(len(want))
		}
	}
	c.awaitAllOnline(count)

	before, began := restart(), time.Now()
	c.awaitAllOnline(count)
	t.Logf("%d minions were back after %s", count, time.Since(began))
	if written := c.logEntries() - before; written != alone {
		t.Errorf("the restart wrote %d entries, and one with no minions %d", written, alone)
	}

	// A job that is submitted before they are back blames none of them, however short its wait.
	restart()
	c.run(client.Spec{Kind: client.Ping, Wait: time.Second}).want(t, want)
}

func TestAFleetComesBackFromARestartWithNoWriteToTheLog(t *testing.T) {
	t.Parallel()
	restartUnder(t, 30)
}
