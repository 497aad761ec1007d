//go:build lab

package bundles

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/lab"
	"kmaster/test/must"
)

// throughout repeats a command on a node for as long as work takes, and fails the test if it ever fails.
func throughout(t *testing.T, node *lab.Node, command string, work func()) {
	t.Helper()
	// read times out with a status above 128, until its input is closed.
	poller := node.Command("bash", "-c", `while read -rt 0.1; (($? > 128)); do
		said=$(eval "$1" 2>&1) && echo ok || echo "$(date +%T) $said"; done`, "poll", command)
	var log bytes.Buffer
	poller.Stdout, poller.Stderr = &log, &log
	stdin, err := poller.StdinPipe()
	must.Succeed(t, err)
	must.Succeed(t, poller.Start())
	defer func() {
		must.Succeed(t, stdin.Close())
		must.Succeed(t, poller.Wait())
		answers := strings.Count(log.String(), "ok\n")
		t.Logf("%s got %d answers", node.Name, answers)
		if failures := strings.ReplaceAll(log.String(), "ok\n", ""); failures != "" || answers < 10 {
			t.Errorf("on %s, %s\npassed %d times, and failed with:\n%s", node.Name, command, answers, failures)
		}
	}()
	work()
}

// With another's credentials kubelet starts, stays up and says that it is healthy. Only its silence gives it away.
const brokenKubelet = `
{% if 'node' in grains.roles %}
kubelet: {flags: {kubeconfig: /etc/kubernetes/kube-proxy.kubeconfig}}
checks: {timeout: 15}
{% endif %}
`

func (c *cluster) undoBrokenKubelet(t *testing.T) {
	const (
		untouched = `find /etc /usr/local -printf '%p %i %C@\n' | sort | sha256sum`
		settings  = `find /etc/kubernetes -type f -printf '%m %u ' -exec sha256sum {} \; | sort; cat "/proc/$(systemctl show -P MainPID kubelet)/cmdline" | tr '\0' ' '`
	)
	first, other := c.workers[0], c.workers[1]
	firstBefore, otherBefore, units := first.Run(t, settings), other.Run(t, untouched), c.invocations(t)
	c.addPillar(t, "broken", brokenKubelet)
	var job outcome
	throughout(t, other, `curl -fsSm5 http://10.96.0.80 | grep ^web-`, func() {
		text, err := c.kmaster("apply", "--rollback", "-o", "json")
		if err == nil {
			t.Error("the apply succeeded")
		}
		must.Succeed(t, json.Unmarshal([]byte(text), &job))
		first.Await(t, `check-kubelet "$1" "$2"`, c.apiServer(), first.Name)
	})
	c.server.WriteFile(t, treeDir+"/pillar/broken.sls", "", 0o600)

	must.EqualItems(t, "the workers' statuses", []string{string(job.Nodes[first.Name].Status), string(job.Nodes[other.Name].Status)}, []string{"rolled-back", "skipped"})
	failed := slices.DeleteFunc(job.Nodes[first.Name].States, func(state report.State) bool { return state.Status != report.Failed })
	if len(failed) != 1 || failed[0].ID != "kubelet-reports" {
		t.Errorf("want kubelet-reports alone to fail, got %+v", failed)
	}
	prints(t, first, settings, firstBefore)
	prints(t, other, untouched, otherBefore)
	must.EqualItems(t, "the restarts", c.restartedSince(t, units), []string{first.Name + " kubelet.service"})
	first.Await(t, `check-unit kubelet 5`)
	must.EqualItems(t, "the dry run of the good revision", c.apply(t, "--dry-run").notOK(), nil)
	c.noDrift(t)
}

func (c *cluster) rollControlPlane(t *testing.T) {
	const read = `cd /etc/kubernetes/pki; for server in 127.0.0.1:6443 10.96.0.1; do
		curl -fsSm20 -o /dev/null --cacert ca.crt --cert kubelet.crt --key kubelet.key https://$server/api/v1/nodes/w1 || exit; done`
	before := c.invocations(t)
	c.addPillar(t, "tuning", "{etcd: {config: {snapshot-count: 9000}}, kube_apiserver: {flags: {event-ttl: 2h}}}")
	throughout(t, c.workers[0], read, func() { c.apply(t) })

	restarted := c.restartedSince(t, before)
	var outages [][2]int64 // from the stop of etcd until the API server is ready, by the clock that all lab nodes share
	for _, node := range c.masters {
		if !slices.Contains(restarted, node.Name+" etcd.service") || !slices.Contains(restarted, node.Name+" kube-apiserver.service") {
			t.Errorf("the change did not reach %s; the restarts are %q", node.Name, restarted)
		}
		var outage [2]int64
		_, err := fmt.Sscan(node.Run(t, `systemctl show -P ActiveExitTimestampMonotonic etcd
			systemctl show -P ActiveEnterTimestampMonotonic kube-apiserver`), &outage[0], &outage[1])
		must.Succeed(t, err)
		for i, earlier := range outages {
			if outage[0] < earlier[1] && earlier[0] < outage[1] {
				t.Errorf("%s and %s were down together: %v and %v", c.masters[i].Name, node.Name, earlier, outage)
			}
		}
		outages = append(outages, outage)
	}
}
