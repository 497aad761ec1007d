package fleet

import (
	"testing"

	"kmaster/internal/api/client"
	"kmaster/test/must"
)

func mined(name, dbPillar string) files {
	return files{
		"top.sls.yaml":     "base: {'*': [peers]}",
		"states/peers.sls": "/peers: {file.managed: [contents: \"[{{ salt['mine.get']('*', '" + name + "') | dictsort | map('join', '=') | join(' ') }}]\"]}",
		"pillar/top.sls":   "base: {'role:db': [db], 'role:web': [web]}", "pillar/db.sls": dbPillar,
		"pillar/web.sls": "mine_functions: {who: {mine_function: grains.get, key: 'roles:0'}}",
	}
}

func TestTheMineHasWhatEachNodesOwnPillarPublishes(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	db, web, mute := c.staged("db1", "db"), c.staged("web1", "web"), c.staged("mute")
	expect := func(n *node, want string) {
		t.Helper()
		if got := n.file("peers"); got != want+"\n" {
			t.Fatalf("%s sees %q, want %q", n.ID, got, want)
		}
	}
	toWeb := func(content files, set ...string) outcome {
		return c.run(client.Spec{Kind: client.Apply, Revision: c.upload(content), Target: "web1", Set: set, Wait: must.Patience})
	}
	const byID = "mine_functions: {who: [{mine_function: grains.get}, id]}"

	toWeb(mined("who", byID)) // db1 has never been applied to
	expect(web, "[db1=db1 web1=web]")
	c.apply(mined("who", byID))
	expect(mute, "[db1=db1 web1=web]")
	c.apply(mined("grains.items", byID))
	expect(web, "[]")
	toWeb(mined("test.ping", byID), "mine_functions={test.ping: []}")
	expect(web, "[web1=True]")
	toWeb(mined("who", "{{ broken }}")) // db1 keeps its desired state
	expect(web, "[db1=db1 web1=web]")

	c.apply(mined("who", "mine_functions: {who: {mine_function: test.ping, allow_tgt: 'role:web', allow_tgt_type: compound}}"))
	expect(web, "[db1=True web1=web]")
	expect(db, "[web1=web]")
	toWeb(mined("who", "mine_functions: {who: {mine_function: test.ping, allow_tgt: 'web*'}}")).wantRefusal(t, "web1", "kmaster nodes approve web1")

	c.staged("db2", "db")
	toWeb(mined("who", "{{ raise('only for db') }}")).wantRefusal(t, "web1", "cannot tell what db2 publishes: its pillar fails")
}
