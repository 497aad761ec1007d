package e2e

import (
	"fmt"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestTheLiveMatrixPlacesEveryNode(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Write("top.sls.yaml", "matrix: {roles: {web: , db: }, providers: {gce: , aws: }}\nbase: {'*': [main], 'role:db': [db]}\n")
	c.Write("states/db.sls", "")
	c.Write("states/main.sls", "check: {cmd.run: [name: 'test ! -e $DIR/{{ grains.id }}.broken']}\n")
	for _, id := range []string{"good", "late", "bad"} {
		c.Join(id, "--role", "web", "--role", "db", "--provider", "gce")
	}
	gone := c.Join("gone", "--role", "web", "--provider", "aws")
	c.Join("odd", "--provider", "azure")
	live := func(bundle, provider string) string {
		var result struct {
			Live map[string]map[string]map[string][]string
		}
		c.Kmaster("matrix", "--live", "-o", "json").Expect(0).Decode(&result)
		return fmt.Sprint(result.Live[bundle][provider])
	}
	c.Kmaster("matrix", "--live").Expect(0, "5 nodes: 5 behind.", "role or provider: odd.", "never been sent this tree")
	c.Kmaster("apply").Expect(0)
	must.Equal(t, "after an apply", live("main", "gce"), "map[behind:[] converged:[bad good late] failed:[] offline:[]]")

	stop(c, "gone", gone)
	c.Write("states/db.sls", "# a new revision\n")
	c.Write("bad.broken", "")
	c.Kmaster("apply", "--target", "L@good,bad", "-o", "junit").Expect(1, `<testsuite name="bad" tests="1" failures="1"`)
	c.Kmaster("apply", "db", "--allow-no-states", "--target", "bad", "-o", "markdown").Expect(0, "#### `bad`: ok")
	c.Kmaster("apply", "--dry-run", "--skip-offline", "-o", "html").Expect(0, "4 would change", "</html>")
	must.Equal(t, "on gce", live("main", "gce"), "map[behind:[late] converged:[good] failed:[bad] offline:[]]")
	must.Equal(t, "on aws", live("main", "aws"), "map[behind:[] converged:[] failed:[] offline:[gone]]")
	must.Equal(t, "a bundle of another role", live("db", "aws"), "map[behind:[] converged:[] failed:[] offline:[]]")
	c.Kmaster("matrix", "--live", "-o", "csv").Expect(0, "main,web db,web db,1,1,1,0,0,0,0,1")
	c.Kmaster("matrix", "--live", "-o", "html").Expect(0, "1 converged, 1 behind, 1 failed")

	c.Master.Kill()
	c.Kmaster("matrix").Expect(0)
	c.Kmaster("matrix", "--live", "--wait", "0s").Expect(1, "no master answered")
	c.StartMaster()
	c.AwaitOnline("bad", true)
	c.Kmaster("matrix", "--live").Expect(0, "Failed: bad.")
}
