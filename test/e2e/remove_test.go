package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// removable gives a cluster an on_node_remove whose step, on the node cp, waits for the file `go` and fails while there
// is a file `broken`. Each node lists the enrolled and the removed nodes in a file that has its name.
func removable(c *harness.Cluster) {
	c.Write("top.sls.yaml", `
base: {'*': [fleet], 'role:master': [key]}
on_fleet_change: [fleet]
on_node_remove: leave
shared_keys: {signing: {target: 'role:master'}}`)
	c.Write("states/key.sls", c.Path("{{ grains.id }}.key")+": {pki.shared_key: [key: signing]}")
	c.Write("states/fleet.sls", c.Path("{{ grains.id }}")+`:
  file.managed:
    - contents: "{{ salt['mine.get']('*', 'kmaster.node')|sort|join(' ') }} - {{ salt['mine.get']('*', 'kmaster.removed')|sort|join(' ') }}"`)
	c.Write("states/leave.sls", `
{% if pillar.node.last_of == ['master'] %}{{ raise('it is the last') }}{% endif %}
drain:
  salt.function:
    - name: cmd.run
    - tgt: cp
    - arg: ['cd `+c.Dir+`; echo {{ pillar.node.id }} {{ pillar.node.roles|join }} {{ pillar.node.online }} >seen; until [ -e go ]; do sleep 0.05; done; [ ! -e broken ]']`)
}

func enrolled(c *harness.Cluster) string {
	var ids []string
	for _, node := range c.Nodes() {
		ids = append(ids, node.ID)
	}
	return strings.Join(ids, " ")
}

func TestRemovingANode(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	removable(c)
	c.Join("cp", "--role", "master")
	c.Join("w", "--role", "node")
	c.Join("cp2", "--role", "master")
	c.Kmaster("apply").Expect(0)
	c.Join("new")
	must.Equal(t, "without an apply", c.Kmaster("nodes", "remove", "new").Expect(0).Stdout, "Removed new.\n")

	c.Kmaster("nodes", "remove", "w", "--dry-run").Expect(0, "drain", "Would remove w.")
	c.Kmaster("nodes", "remove", "w", "--dry-run", "--force").Expect(0, "Would remove w.")
	c.Write("go", "")
	c.Write("broken", "")
	c.Kmaster("nodes", "remove", "w").Expect(1, "w is still enrolled", "--force")
	must.Equal(t, "the pillar", c.Read("seen"), "w node True\n")
	must.Equal(t, "the fleet", enrolled(c), "cp cp2 w")

	must.Succeed(t, os.Remove(c.Path("broken")))
	var result struct {
		Removed  string
		Workflow struct{ Steps []json.RawMessage }
	}
	c.Kmaster("nodes", "remove", "w", "-o", "json").Expect(0).Decode(&result)
	if result.Removed != "w" || len(result.Workflow.Steps) != 1 {
		t.Errorf("got %+v", result)
	}
	c.Kmaster("audit").Expect(0, "nodes remove")

	c.Kmaster("nodes", "remove", "cp2", "--force").Expect(0, "Removed cp2.", "kmaster keys rotate", "signing")
	must.Eventually(t, "on_fleet_change", func() bool { return c.Read("cp") == "cp - cp2 new w\n" })
	c.Kmaster("nodes", "remove", "cp").Expect(1, "it is the last")
}

func TestARemovalOutlivesItsClientAndItsMaster(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	removable(c)
	c.Join("cp", "--role", "master")
	c.Join("w", "--role", "node")
	c.Kmaster("apply").Expect(0)

	client := c.Start("kmaster", "nodes", "remove", "w")
	c.Await("seen")
	client.Kill()
	c.Master.Kill()
	c.StartMaster()
	c.Kmaster("apply", "--target", "w").Expect(3, "the node is being removed")
	must.Equal(t, "what cp knows", c.Read("cp"), "cp w - \n")
	again := c.Start("kmaster", "nodes", "remove", "w")
	again.Await("is removing w already")
	again.Kill()

	c.Write("go", "")
	must.Eventually(t, "on_fleet_change", func() bool { return c.Read("cp") == "cp - w\n" })
	must.Equal(t, "the fleet", enrolled(c), "cp")
}

func TestLintChecksOnNodeRemove(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Write("states/plain.sls", "a: test.nop\nb: {cmd.run: [name: 'true']}")
	w.Write("states/typo.sls", "a: {salt.function: [name: test.ping, tgt: '{{ pillar.nod.id }}']}")
	w.Write("states/good.sls", "a: {salt.function: [name: test.ping, tgt: '{{ pillar.node.id }}']}")
	for setting, want := range map[string]string{"gone": "there is no SLS", "plain": "is not a workflow", "typo": "nod", "[good]": "one workflow"} {
		w.Write("top.sls.yaml", "base: {'*': [plain]}\non_node_remove: "+setting)
		w.Run("kmaster", "lint").Expect(1, "on_node_remove", want)
	}
	w.Write("top.sls.yaml", "base: {'*': [plain]}\non_node_remove: good")
	w.Run("kmaster", "render", "good").Expect(0, "example")
}
