package grains_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/store"
	"kmaster/minion/system/grains"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func filesOf(n *statetest.Node) grains.Files {
	return grains.Files{DataDir: n.Job.DataDir, Root: n.Job.Root}
}

func written(n *statetest.Node) string { return value.Repr(must.Get(filesOf(n).Written())) }

// nextJob gives the node its grains as a minion would.
func nextJob(n *statetest.Node) {
	n.Job.Grains = value.NewDict("id", "node1", "roles", value.NewList("web"))
	n.Job.Grains.Update(must.Get(filesOf(n).Written()))
}

func TestStatesWriteGrainsThatLaterStatesSee(t *testing.T) {
	n := statetest.New(t, `
tier: {grains.present: [value: gold]}
app|port: {grains.present: [value: '0644', delimiter: '|']}
a: {grains.list_present: [name: 'app:zones', value: [x, z]]}
b: {grains.append: [name: 'app:zones', value: w]}
c: {grains.list_absent: [name: 'app:zones', value: gone]}
d: {grains.exists: [name: 'app:port']}
none: {grains.absent: []}
$DIR/f: {file.managed: [source: salt://f, template: jinja]}`)
	n.Put("f", "{{ grains.tier }} {{ salt['grains.get']('app:zones') | join }}")
	n.Converges()
	n.ExpectFiles(map[string]string{"f": "0644 gold xzw"})
	must.Equal(t, "the file", written(n), "{'app': {'port': '0644', 'zones': ['x', 'z', 'w']}, 'tier': 'gold'}")

	nextJob(n)
	n.Put("main.sls", `
tier: {grains.absent: [destructive: true]}
app:port: {grains.absent: []}
app:zones: {grains.list_absent: [value: [z, q]]}
roles: {grains.list_present: [value: web]}`)
	n.Apply("changed tier", "changed app:port", "changed app:zones", "ok roles")
	must.Equal(t, "the file", written(n), "{'app': {'port': None, 'zones': ['x', 'w']}}")
	nextJob(n)
	n.Apply("ok tier", "ok app:port", "ok app:zones", "ok roles")
}

func TestStatesRefuse(t *testing.T) {
	for state, want := range map[string]string{
		"list_present: [name: roles, value: db]":                        "the master fixes the grain roles",
		"present: [name: 'kmaster:number', value: 7]":                   "the master fixes the grain kmaster",
		"present: [name: id, value: other]":                             "the master fixes the grain id",
		"present: [name: cloud, value: aws]":                            "the master fixes the grain cloud",
		`present: [name: a, value: "x\ny"]`:                             "line break",
		"present: [name: a, value: 'x {{ pillar.pw }}']":                "cannot hold a secret",
		"present: [name: a, value: '{{ pillar.pw | sha256 }}']":         "cannot hold a secret",
		"present: [name: a, value: " + strings.Repeat("x", 1<<18) + "]": "limit",
		"present: [name: 'a::b', value: 1]":                             "names no grain",
		"present: [name: list, value: 1]":                               "force",
		"present: [name: word, value: [1]]":                             "force",
		"present: [name: 'word:b', value: 1]":                           "force",
		"absent: [name: list]":                                          "force",
		"absent: [name: kernel, destructive: true]":                     "would be back",
		"list_present: [name: word, value: 1]":                          "not a list",
		"append: [name: none, value: 1]":                                "does not exist",
		"exists: [name: none]":                                          "does not exist",
	} {
		n := statetest.New(t, "x: {grains."+state+"}")
		n.Job.Grains.Update(value.NewDict("roles", value.NewList("web"), "list", value.NewList(1), "word", "w", "kernel", "Linux"))
		n.Job.Pillar.Set("pw", value.NewSecret("hunter22"))
		n.Refuses(want)
		must.Equal(t, "the file", written(n), "{}")
	}
}

func TestALostGrainIsDriftAndIsRepaired(t *testing.T) {
	n := statetest.New(t, "tier: {grains.present: [value: gold]}")
	n.Apply("changed tier")
	nextJob(n)
	n.Job.Mode, n.Job.Only = engine.RepairDrift, func(*sls.Chunk) bool { return true }
	n.DryRun("ok tier")
	must.Succeed(t, os.Remove(store.Dir(n.Job.DataDir).Path(store.Grains)))
	n.DryRun("changed tier")
	n.Apply("changed tier")
	must.Equal(t, "the file", written(n), "{'tier': 'gold'}")
}

func TestAnUndoTakesAGrainBack(t *testing.T) {
	n := statetest.Undoable(t, "tier: {grains.present: [value: gold]}")
	n.Apply("changed tier")
	statetest.Undo(t, n, report.NodeRolledBack)
	must.Equal(t, "the file", written(n), "{}")
}

func TestAStagedNodeKeepsItsGrainsInItsFolder(t *testing.T) {
	n := statetest.Staged(t, "tier: {grains.present: [value: gold]}")
	n.Converges()
	must.Equal(t, "the file", n.Files()["var/lib/kminion/grains.yaml"], "0600 tier: gold\n")
	must.Equal(t, "as loaded", written(n), "{'tier': 'gold'}")
}

func TestFunctions(t *testing.T) {
	n := statetest.New(t, `
a: {module.run: [grains.setvals: [grains: {a: 1, b: [1], c: {d: 2, e: 3}, f: 4}]]}
b: {module.run: [grains.setval: [a, [x]], grains.append: [b, 2], grains.remove: [b, 1], grains.set: ['c:g:h', 5]]}
c: {module.run: [grains.delkey: ['c:d'], grains.delval: [f]]}`)
	n.DryRun("changed a", "changed b", "changed c")
	must.Equal(t, "after a dry run", written(n), "{}")
	n.Apply("changed a", "changed b", "changed c")
	must.Equal(t, "the file", written(n), "{'a': ['x'], 'b': [2], 'c': {'e': 3, 'g': {'h': 5}}, 'f': None}")
}

func TestAnyStateThatSucceedsHasNothingLeftToDo(t *testing.T) {
	random, n := rand.New(rand.NewPCG(1, 9)), statetest.New(t, "")
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	for range 60 {
		v := "value: " + pick("1", "'1'", "b", "[1, b]", "{b: 2}", "true", "1.5")
		state := fmt.Sprintf("x: {grains.%s, name: '%s']}", pick("present: ["+v, "present: [force: true, "+v, "list_present: ["+v, "list_absent: ["+v,
			"append: [convert: true, "+v, "absent: [force: true", "absent: [force: true, destructive: true"), pick("a", "a:b", "a:b:c", "z"))
		n.Put("main.sls", state)
		nextJob(n)
		foreseen, first := n.Run(t.Context(), true), n.Run(t.Context(), false)
		must.Equal(t, "the dry run of "+state, foreseen.Status, first.Status)
		if nextJob(n); first.Status != report.NodeFailed {
			must.Equal(t, "a second "+state+" on "+written(n), n.Run(t.Context(), false).Status, report.NodeOK)
		}
	}
}
