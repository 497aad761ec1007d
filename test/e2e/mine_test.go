package e2e

import (
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

const peers = `
peers:
  file.managed:
    - name: $DIR/{{ grains.id }}.peers
    - contents: {{ salt['mine.get']('role:db', 'grains.items', 'compound') | list | join(',') }}/{{ salt['mine.get']('*', 'test.ping', exclude_minion=True) | list | join(',') }}
`

func publish(w *harness.Workspace) {
	w.Write("pillar/top.sls", "base: {'*': [mine]}")
	w.Write("pillar/mine.sls", "mine_functions: {grains.items: [], test.ping: []}")
}

func TestMinionsFindEachOtherThroughTheMine(t *testing.T) {
	c, _ := fleet(t, peers, "web")
	c.Join("db", "--role", "db")
	publish(c.Workspace)
	c.Kmaster("apply", "-o", "json").Expect(0).Report("db=changed web=changed")
	must.Equal(t, "web's peers", c.Read("web.peers"), "db/db\n")
	must.Equal(t, "db's peers", c.Read("db.peers"), "db/web\n")

	c.Kmaster("nodes", "set", "web", "--role", "db").Expect(0)
	c.Kmaster("apply", "-o", "json").Expect(0).Report("db=changed web=changed")
	must.Equal(t, "db's peers", c.Read("db.peers"), "db,web/web\n")

	c.States(`{{ salt['mine.get']('word:hello', 'test.ping', 'pillar') }}`)
	c.Kmaster("apply").Expect(1, "a target by pillar is not allowed")
}

func TestTheMineWithNoMaster(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.States(peers)
	publish(w)
	w.Run("kminion", "apply", "--id", "solo", "--role", "db", "--data-dir", "data").Expect(0)
	must.Equal(t, "solo's peers", w.Read("solo.peers"), "solo/\n")

	w.Run("kmaster", "render", "--role", "web").Expect(1, "--calls")
	w.Write("matrix.yaml", "roles: {db: {}, web: {}}")
	w.Run("kmaster", "render", "--role", "web", "--matrix", "matrix.yaml").Expect(0, "db/db")
	w.Write("calls.yaml", "- {fun: mine.get, args: ['role:db', grains.items, compound], return: {recorded: {}}}")
	w.Run("kmaster", "render", "--role", "web", "--matrix", "matrix.yaml", "--calls", "calls.yaml").Expect(0, "recorded/db")
}
