package fleet

import (
	"crypto/tls"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// reportRenewalDue answers a job in a stopped node's place. No certificate is short-lived enough to wait for.
func (n *node) reportRenewalDue(job string) {
	c := n.cluster
	var identity struct {
		Key, Cert string
		CA        pki.Pin
	}
	must.Succeed(c.t, json.Unmarshal(must.Get(os.ReadFile(filepath.Join(n.DataDir, "identity.json"))), &identity))
	config := pki.ClientConfig(identity.CA)
	config.Certificates = []tls.Certificate{must.Get(tls.X509KeyPair([]byte(identity.Cert), []byte(identity.Key)))}
	conn := must.Get(wire.Dial([]string{c.master.Address()}, config, time.Second))
	defer conn.Close()
	api := pb.NewMinionServiceClient(conn)
	must.Get(api.Claim(c.ctx, &pb.ClaimRequest{Job: job, Ticket: 1}))
	result := wire.EncodeResult(report.Node{Status: report.NodeOK, States: []report.State{{ID: "x", Status: report.OK}}})
	result.Upkeep = &pb.Upkeep{Renewal: timestamppb.Now()}
	must.Get(api.Report(c.ctx, &pb.ReportRequest{Job: job, Result: result}))
}

func TestARenewalTouchesOnlyCertificatesAndTheirReactions(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.staged("w", "node")
	content := certified()
	content["states/node.sls"] += "/motd: {file.managed: [contents: hello]}\n"
	revision := c.upload(content)
	c.run(client.Spec{Kind: client.Apply, Revision: revision, Wait: must.Patience}).want(t, statuses{"w": "changed"})
	n.stop()
	must.Succeed(t, os.WriteFile(filepath.Join(n.Root, "motd"), []byte("edited\n"), 0o644))
	must.Succeed(t, os.Remove(filepath.Join(n.Root, "pki/node.crt")))
	n.reportRenewalDue(c.submit(client.Spec{Kind: client.Apply, Revision: revision, SLS: []string{"node"}, Wait: must.Patience}))
	n.start()

	var renewal client.Job
	must.Eventually(t, "the renewal has ended", func() bool {
		renewal = must.Get(c.Jobs(c.ctx, 1))[0]
		return renewal.User == "kmaster:renewal" && !renewal.Finished.IsZero()
	})
	var changed []string
	for _, state := range c.show(renewal.ID).nodes["w"].States {
		if state.Status != report.OK {
			changed = append(changed, state.ID)
		}
	}
	if !slices.Equal(changed, []string{"/pki/node.crt", "restart"}) || n.file("motd") != "edited\n" {
		t.Errorf("it changed %q, and left %q", changed, n.file("motd"))
	}
	if node, _, _ := c.Node(c.ctx, "w"); time.Until(node.Renewal) < 24*time.Hour {
		t.Errorf("the next renewal is at %s", node.Renewal)
	}
}
