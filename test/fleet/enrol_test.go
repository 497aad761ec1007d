package fleet

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/server"
	"kmaster/test/must"
)

func TestRefusedEnrolmentsEndWithOneClearMessage(t *testing.T) {
	t.Parallel()
	c, other := newCluster(t), newCluster(t)
	first := c.staged("first")
	expired, _, err := c.CreateToken(c.ctx, client.Grant{Uses: 1}, time.Nanosecond)
	must.Succeed(t, err)
	revoked := c.token(client.Grant{})
	must.Succeed(t, c.RevokeToken(c.ctx, revoked))
	parts := strings.Split(c.token(client.Grant{}), ".")
	parts[2] = strings.Repeat("0", len(parts[2]))
	badGrains := filepath.Join(t.TempDir(), "grains")
	must.Succeed(t, os.WriteFile(badGrains, []byte(`motd: "a\nb"`), 0o600))

	for message, change := range map[string]func(*node){
		"the token is used up":      func(n *node) { n.Token = first.Token },
		"the token expired":         func(n *node) { n.Token = expired },
		"the token was revoked":     func(n *node) { n.Token = revoked },
		"does not know this token":  func(n *node) { n.Token = strings.Join(parts, ".") },
		"malformed or cut short":    func(n *node) { n.Token = n.Token[:40] },
		"pass --token":              func(n *node) { n.Token = "" },
		"comes from another CA":     func(n *node) { n.Token = other.token(client.Grant{}) },
		`IDs that match "web-*"`:    func(n *node) { n.Token = c.token(client.Grant{IDPattern: "web-*"}) },
		"first is already enrolled": func(n *node) { n.ID = "first" },
		`ID "../etc" is invalid`:    func(n *node) { n.ID = "../etc" },
		"is not HOST:PORT":          func(n *node) { n.Masters = []string{"https://" + c.admin.Master} },
		"in use by another kminion": func(n *node) { n.DataDir = first.DataDir },
		"belongs to kmaster":        func(n *node) { n.DataDir = c.config.DataDir },
		`"motd" holds a line break`: func(n *node) { n.GrainsFile = badGrains },
		"no master is given":        func(n *node) { n.Masters = nil },
	} {
		n := c.newNode("second")
		change(n)
		must.FailWith(t, n.Run(c.ctx), message)
	}
	if nodes := must.Get(c.Nodes(c.ctx, "")); len(nodes) != 1 {
		t.Errorf("enrolled: %+v", nodes)
	}

	first.stop()
	first.ID = "renamed"
	must.FailWith(t, first.Run(c.ctx), "belongs to the node first")
	first.ID, first.Token = "first", other.token(client.Grant{})
	must.FailWith(t, first.Run(c.ctx), "for another cluster")
	_, err = c.connect(other.admin.Master, must.Patience).Nodes(c.ctx, "")
	must.FailWith(t, err, "comes from another CA")
}

func TestATokenIsSpentAtomically(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	token := c.token(client.Grant{Uses: 2, Roles: []string{" node", "node"}, Provider: "gce"})
	var nodes []*node
	for _, id := range strings.Split("abcdefgh", "") {
		n := c.newNode(id)
		n.Token = " " + token + "\r\n"
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		n.launch()
	}
	refusals := 0
	must.Eventually(t, "six are refused and two enrolled", func() bool {
		for _, n := range nodes {
			select {
			case err, running := <-n.ended:
				if running {
					must.FailWith(t, err, "used up")
					refusals++
				}
			default:
			}
		}
		return refusals == 6
	})
	if enrolled := must.Get(c.Nodes(c.ctx, "role:node and provider:gce")); len(enrolled) != 2 || len(enrolled[0].Roles) != 1 {
		t.Errorf("enrolled: %+v", enrolled)
	}
}

func TestAnEnrolmentWhoseReplyWasLostSucceedsAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.staged("a")
	n.stop()
	path := filepath.Join(n.DataDir, "identity.json")
	var saved map[string]any
	must.Succeed(t, json.Unmarshal(must.Get(os.ReadFile(path)), &saved))
	must.Succeed(t, os.WriteFile(path, must.Get(json.Marshal(map[string]any{"version": saved["version"], "key": saved["key"]})), 0o600))
	n.start()
	c.run(client.Spec{Kind: client.Ping}).want(t, statuses{"a": "ok"})
}

func TestARemovedNodeIsCutOffUntilItGetsANewToken(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.newNode("a")
	n.Token = c.token(client.Grant{Uses: 5})
	n.start()
	running, queued := newGate(t).enter(c), c.submit(shell("true"))
	must.Succeed(t, c.RemoveNode(c.ctx, "a"))
	must.FailWith(t, <-n.ended, "was removed")
	c.await(running).want(t, statuses{"a": "interrupted"})
	c.await(queued).want(t, statuses{"a": "unreachable"})
	must.FailWith(t, n.Run(c.ctx), "pass a new --token")
	must.FailWith(t, c.RemoveNode(c.ctx, "a"), "there is no node")

	old := *n
	old.DataDir = t.TempDir()
	must.Succeed(t, os.CopyFS(old.DataDir, os.DirFS(n.DataDir)))
	n.Token = c.token(client.Grant{})
	n.start()
	c.run(shell("true")).want(t, statuses{"a": "changed"})
	must.FailWith(t, old.Run(c.ctx), "was removed")
}

func TestDataFoldersArePrivateAndGuarded(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.staged("a")
	c.apply(motd("hello\n")).want(t, statuses{"a": "changed"})
	for _, dir := range []string{c.config.DataDir, n.DataDir} {
		paths := []string{dir}
		for _, entry := range must.Get(os.ReadDir(dir)) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
		for _, path := range paths {
			if mode := must.Get(os.Stat(path)).Mode(); mode&fs.ModePerm&0o077 != 0 {
				t.Errorf("%s has the mode %s", path, mode)
			}
		}
	}
	_, err := server.Start(c.ctx, c.config)
	must.FailWith(t, err, "in use by another kmaster")

	c.stopMaster()
	key := filepath.Join(c.config.DataDir, "seal.key")
	must.Succeed(t, os.Rename(key, key+".aside"))
	_, err = server.Start(c.ctx, c.config)
	must.FailWith(t, err, "seal.key is missing")
	must.Succeed(t, os.Rename(key+".aside", key))
	c.startMaster()
	c.run(client.Spec{Kind: client.Ping}).want(t, statuses{"a": "ok"})
}
