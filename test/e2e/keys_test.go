package e2e

import (
	"slices"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/test/harness"
)

func TestKeysAreListedAndRotatedByWhoMay(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Write("top.sls.yaml", "base: {'*': [site]}\ncertificates: {web: {ca: site, target: '*', common_name: web, usages: [server]}}\nkey_rotation: {site: {}}")
	c.Write("states/site.sls", "ca: {pki.ca: [name: '"+c.Path("{{ grains.id }}.crt")+"', ca: site]}\nweb: {test.succeed_with_changes: [onchanges: [ca]]}")
	c.Join("a")
	offline := c.Join("b")
	c.Kmaster("apply").Expect(0)
	c.Kmaster("users", "add", "eye", "--role", "viewer").Expect(0)
	c.Kmaster("users", "add", "op", "--role", "operator").Expect(0)
	c.Kmaster("users", "add", "few", "--role", "operator", "--target", "a").Expect(0)

	as(c, "eye", "keys").Expect(0, "FINGERPRINT", "site", "2 nodes")
	as(c, "eye", "keys", "rotate", "site", "--dry-run").Expect(1, "needs the role operator")
	as(c, "few", "keys", "rotate", "site").Expect(1, "limited")
	as(c, "op", "keys", "rotate", "site", "seal").Expect(1, "need the role admin")
	as(c, "op", "keys", "rotate").Expect(1, "--all")
	as(c, "op", "keys", "rotate", "site", "--dry-run").Expect(0, "Phase 3 of 3, drop: ca/site", "These restart or react: web (a, b).")

	offline.Kill()
	c.AwaitOnline("b", false)
	as(c, "op", "keys", "rotate", "site", "--wait", "1s").Expect(3, "offline nodes (b)", "kmaster keys rotate ca/site --skip-offline")
	as(c, "eye", "keys", "list").Expect(0, "trust", "waits for offline nodes (b)")
	as(c, "op", "keys", "rotate", "site", "--skip-offline").Expect(0, "Rotated ca/site", "left out for being offline: b")

	var keys []client.Key
	c.Kmaster("keys", "list", "-o", "json").Expect(0).Decode(&keys)
	site := keys[slices.IndexFunc(keys, func(key client.Key) bool { return key.ID == "ca/site" })]
	if site.Version != 2 || site.Rotation != nil || !slices.Equal(site.Behind, []string{"b"}) {
		t.Errorf("got %+v", site)
	}
	c.Kmaster("audit").Expect(0, "keys rotate", "resumed: --skip-offline ca/site")
	c.Kmaster("events", "--type", "rotation/*").Expect(0, "rotation/started", "reissue", "rotation/ended")
}
