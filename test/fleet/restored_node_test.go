package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/test/must"
)

func TestANodeWithAnOldDataFolderRepairsNothing(t *testing.T) {
	t.Parallel()
	tree := func(text string) files {
		return oneSLS("/f: {file.managed: [contents: '{{ pillar.get('text') or '" + text + "' }}']}")
	}
	for name, later := range map[string]func(c *cluster) client.Spec{
		"another revision": func(c *cluster) client.Spec { return client.Spec{Revision: c.upload(tree("new"))} },
		"other --set": func(c *cluster) client.Spec {
			return client.Spec{Revision: c.upload(tree("old")), Set: []string{"text=new"}}
		},
		"named SLS": func(c *cluster) client.Spec {
			return client.Spec{Revision: c.upload(tree("new")), SLS: []string{"main"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			n := c.watching("n1", "repair")
			c.apply(tree("old"))
			c.apply(tree("old"))
			n.stop()
			backup := filepath.Join(t.TempDir(), "data")
			must.Succeed(t, os.CopyFS(backup, os.DirFS(n.DataDir)))
			must.Succeed(t, os.Chmod(backup, 0o700))
			n.start().spoil("f")
			n.awaitFile("f", "old\n") // a restart alone holds nothing

			spec := later(c)
			spec.Kind = client.Apply
			c.run(spec).want(t, statuses{"n1": report.NodeChanged})
			n.stop()
			n.DataDir = backup
			n.start().awaitDrift("the file differs, and repair is held", func(drift client.Drift) bool {
				return len(drift.States) == 1 && strings.Contains(drift.Held, "a later apply")
			})
			n.stop()
			if n.file("f") != "new\n" {
				t.Fatalf("the file holds %q", n.file("f"))
			}
			n.start()

			c.apply(tree("last"))
			n.spoil("f")
			n.awaitFile("f", "last\n")
		})
	}
}

func TestAChangeByANamedSLSKeepsItsReactionPendingWithDriftOnOrOff(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	nodes := []*node{c.watching("n1", "off"), c.watching("n2", "repair")}
	tree := func(text string) files {
		content := oneSLS("include: [cert]\n/loaded: {file.copy: [source: /cert, force: true, onchanges: [/cert]]}")
		content["states/cert.sls"] = "/cert: {file.managed: [contents: " + text + "]}"
		return content
	}
	changed := statuses{"n1": report.NodeChanged, "n2": report.NodeChanged}
	c.apply(tree("old")).want(t, changed)
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(tree("new")), SLS: []string{"cert"}}).want(t, changed)
	c.foretold(tree("new")).want(t, changed)
	for _, n := range nodes {
		if n.file("loaded") != "new\n" {
			t.Errorf("%s has loaded %q", n.ID, n.file("loaded"))
		}
	}
	c.apply(tree("new")).want(t, statuses{"n1": report.NodeOK, "n2": report.NodeOK})
}
