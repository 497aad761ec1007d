package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

// publishing is a tree in which db nodes write a file and publish it, and then web nodes read that.
func publishing(word string) files {
	return files{
		"top.sls.yaml":   "base: {'role:db': [db], 'role:web': [web]}\nrollout: [target: 'role:db', target: 'role:web']",
		"states/db.sls":  "{% do salt['mine.get']('*', 'word') %}/word: {file.managed: [contents: " + word + ", contents_newline: false]}",
		"states/web.sls": "/seen: {file.managed: [contents: {{ salt['mine.get']('*', 'word') | string | json }}]}",
		"states/ops.sls": "refresh: {salt.function: [name: mine.update, tgt: db1]}\nread: {salt.state: [tgt: web1, sls: web, require: [refresh]]}",
		"pillar/top.sls": "base: {'role:db': [db]}",
		"pillar/db.sls":  "pw: !secret hunter22\nmine_functions: {test.ping: [], word: {mine_function: file.read, path: /word}}",
	}
}

func (c *cluster) wantMine(asker, name, want string) {
	c.t.Helper()
	must.Equal(c.t, asker+" gets for "+name, c.askMine(asker, name), want)
}

func (c *cluster) askMine(asker, name string) string {
	return string(c.callOn(asker, "mine.get", "*", name).Return)
}

func (c *cluster) callOn(id, function string, words ...string) report.Node {
	spec := callOfWords(function, words...)
	spec.Target, spec.Wait = id, must.Patience
	return c.run(spec).nodes[id]
}

func TestNodesPublishWhatTheyRun(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	db, web := c.staged("db1", "db"), c.staged("web1", "web")
	c.apply(publishing("one")).want(t, statuses{"db1": report.NodeChanged, "web1": report.NodeChanged})
	must.Equal(t, "a later stage sees", web.file("seen"), "{'db1': 'one'}\n")

	stored := c.master.Store.Node("db1")
	must.Equal(t, "a refresh with no news", c.callOn("db1", "mine.update").Status, report.NodeOK)
	must.Equal(t, "the stored mine is untouched", c.master.Store.MineEdition("word"), uint64(1))
	must.Equal(t, "its size", len(stored.Mine.Entries), 1)

	must.Succeed(t, os.WriteFile(filepath.Join(db.Root, "word"), []byte("two"), 0o600))
	must.Equal(t, "a refresh with news", c.callOn("db1", "mine.update").Status, report.NodeChanged)
	c.wantMine("web1", "word", `{"db1":"two"}`)

	c.callOn("db1", "mine.send", "port", "5432", "mine_function=test.echo", "allow_tgt=role:web", "allow_tgt_type=compound")
	c.stopMaster()
	c.startMaster()
	c.wantMine("web1", "port", `{"db1":5432}`)
	c.wantMine("db1", "port", `{}`)

	c.callOn("db1", "mine.delete", "test.ping")
	c.wantMine("web1", "test.ping", `{}`)
	c.callOn("db1", "mine.flush")
	c.wantMine("web1", "word", `{}`)
	c.apply(publishing("two"))
	c.wantMine("web1", "test.ping", `{"db1":true}`)
	c.wantMine("web1", "word", `{"db1":"two"}`)
	c.wantMine("web1", "port", `{}`)

	commands := publishing("two")
	commands["pillar/db.sls"] = "mine_functions: {word: {mine_function: cmd.run, cmd: id}}"
	c.apply(commands).wantRefusal(t, "db1", `the mine does not have "cmd.run"`)
}

func TestTheMineIsRefreshedBetweenJobsAndTakesNoSecret(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	db := c.newNode("db1", "db")
	db.Root, db.MineInterval = t.TempDir(), time.Second
	db.start()
	c.staged("web1", "web")
	tree := publishing("one")
	tree["pillar/db.sls"] = "pw: !secret hunter22\nmine_functions: {word: {mine_function: file.read, path: /word}, other: {mine_function: file.read, path: /other}}"
	c.apply(tree)
	must.Succeed(t, os.WriteFile(filepath.Join(db.Root, "word"), []byte("is hunter22"), 0o600), os.WriteFile(filepath.Join(db.Root, "other"), []byte("new"), 0o600))
	must.Eventually(t, "the refresh", func() bool { return len(c.master.Store.Node("db1").Mine.GetEntries()) == 2 })
	c.wantMine("web1", "other", `{"db1":"new"}`)
	c.wantMine("web1", "word", `{"db1":"one"}`)
	must.Equal(t, "the secret is in the log", strings.Contains(contents(filepath.Join(c.config.DataDir, "raft", "raft.db")), "hunter22"), false)
}

func TestWrittenGrainsReachTargetsAndAreNoDrift(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair")
	c.staged("n2")
	tree := oneSLS("{% if grains.id == 'n1' %}tier: {grains.present: [value: gold]}{% endif %}\n/conf: {file.managed: [source: salt://conf, template: jinja]}")
	tree["states/conf"] = "{{ grains.get('tier') }}"
	c.apply(tree).want(t, statuses{"n1": report.NodeChanged, "n2": report.NodeChanged})
	_, grains, err := c.Node(c.ctx, "n1")
	must.Succeed(t, err)
	must.Equal(t, "the master has", value.Str(grains.Get("tier")), "gold")
	n.spoil("conf")
	n.awaitFile("conf", "gold")

	must.Equal(t, "a call", c.callOn("n2", "grains.setval", "tier", "gold").Status, report.NodeChanged)
	must.Equal(t, "a fixed grain", c.callOn("n2", "grains.append", "roles", "db").Status, report.NodeFailed)
	second := c.run(client.Spec{Kind: client.Apply, Revision: c.upload(tree), Target: "G@tier:gold", Wait: must.Patience})
	second.want(t, statuses{"n1": report.NodeOK, "n2": report.NodeChanged})
}

func TestAWorkflowRefreshesTheMineByItsOwnTree(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	db, web, admin := c.staged("db1", "db"), c.staged("web1", "web"), c.workflowAdmin(c.master)
	must.Succeed(t, os.WriteFile(filepath.Join(db.Root, "word"), []byte("early"), 0o600))
	admin.want(admin.start(opsSpec(c.upload(publishing("one")))), "succeeded refresh=changed read=changed")
	must.Equal(t, "the next step sees", web.file("seen"), "{'db1': 'early'}\n")
}
