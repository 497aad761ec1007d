package fleet

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/test/must"
)

// plan saves a plan of a dry run, and returns its file and the job that applies it.
func (c *cluster) plan(spec client.Spec) (string, client.Spec) {
	c.t.Helper()
	spec.Kind, spec.Wait, spec.DryRun, spec.SavePlan = client.Apply, must.Patience, true, true
	path := filepath.Join(c.t.TempDir(), "plan.json")
	must.Succeed(c.t, c.SavePlan(c.ctx, c.run(spec).ID, path))
	file := must.Get(c.OpenPlan(c.ctx, path))
	return path, client.Spec{Kind: client.Apply, Wait: must.Patience, Plan: file.Job, Revision: file.Revision, SLS: file.SLS, Target: file.Target, Prune: file.Prune}
}

// The first node has the master make the CA and the shared key, which did not exist when the others were planned.
func TestNewCertificatesAndKeysDoNotBreakAPlan(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("m1", "master")
	late := c.staged("m2", "master")
	tree := certified()
	maps.Copy(tree, files{"states/master.sls": tree["states/master.sls"] + "/pki/copy.crt:\n  file.managed: [source: /pki/ca.crt]\n"})
	_, planned := c.plan(client.Spec{Revision: c.upload(tree)})
	late.stop()
	planned.SkipOffline = true
	c.run(planned).want(t, statuses{"m1": "changed"})
	late.start()
	planned.SkipOffline = false
	second := c.run(planned)
	second.want(t, statuses{"m1": "failed", "m2": "changed"})
	if errors := second.nodes["m1"].Errors.Error(); !strings.Contains(errors, "would no longer change") || len(second.nodes["m2"].Warnings) > 0 {
		t.Errorf("%+v", second.nodes)
	}
}

func TestTheMasterHoldsAJobToItsPlan(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("a")
	b := c.staged("b")
	revision, other := c.upload(motd("one\n")), c.upload(motd("two\n"))
	_, planned := c.plan(client.Spec{Revision: revision})
	plain := c.run(client.Spec{Kind: client.Apply, Revision: revision, DryRun: true, Wait: must.Patience})
	refuses := func(want string, change func(*client.Spec)) {
		t.Helper()
		spec := planned
		change(&spec)
		_, err := c.Submit(c.ctx, spec)
		must.FailWith(t, err, want)
	}
	refuses("a plan fixes", func(s *client.Spec) { s.Revision = other })
	refuses("a plan fixes", func(s *client.Spec) { s.Set = []string{"a=b"} })
	refuses("a plan fixes", func(s *client.Spec) { s.Prune = true })
	refuses("a plan fixes", func(s *client.Spec) { s.Target = "a" })
	refuses("is not a dry run with --save-plan", func(s *client.Spec) { s.Plan = plain.ID })

	// The newer apply ends only after the plan has been submitted.
	b.stop()
	c.submit(client.Spec{Kind: client.Apply, Revision: other, Target: "b", Wait: must.Patience})
	queued := c.submit(planned)
	b.start()
	if errors := c.await(queued).nodes["b"].Errors.Error(); !strings.Contains(errors, "which it would take back") || b.file("etc/motd") != "two\n" {
		t.Errorf("b has %q: %s", b.file("etc/motd"), errors)
	}
	refuses("which it would take back", func(*client.Spec) {})

	b.stop()
	must.Succeed(t, c.RemoveNode(c.ctx, "b"))
	refuses("node b has been removed", func(*client.Spec) {})
	c.staged("b")
	refuses("node b has enrolled anew", func(*client.Spec) {})
}

func TestAPlanIsKeptWhileItIsAppliedAndThenExpires(t *testing.T) {
	t.Parallel()
	c := newCluster(t, forgetful(1, 100*time.Millisecond))
	w := c.staged("w")
	c.staged("other")
	path, planned := c.plan(client.Spec{Revision: c.upload(motd("one\n")), Target: "w"})
	w.stop()
	waiting := c.submit(planned)
	ping := client.Spec{Kind: client.Ping, Target: "other", Wait: must.Patience}
	younger := c.run(ping).ID
	c.run(ping)
	isPruned := func(job string) bool { _, err := c.Show(c.ctx, job, client.Observer{}); return err != nil }
	must.Eventually(t, "a younger job is pruned", func() bool { return isPruned(younger) })
	w.start()
	c.await(waiting).want(t, statuses{"w": "changed"})
	must.Eventually(t, "the plan is pruned", func() bool { return isPruned(planned.Plan) })
	_, err := c.OpenPlan(c.ctx, path)
	must.FailWith(t, err, "has been pruned")
}
