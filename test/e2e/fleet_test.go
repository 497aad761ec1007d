package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestEverythingAcceptedSurvivesKillingTheMaster(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	c.Kmaster("nodes", "set", "w1", "--role", "a,b", "--provider", "gce").Expect(0)
	unused := c.Token("--role", "node")
	job := c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed")
	records := func() string {
		var all strings.Builder
		for _, line := range []string{"token list", "nodes list", "revisions", "jobs list", "jobs show " + job.ID} {
			all.WriteString(c.Kmaster(strings.Fields(line + " -o json")...).Expect(0).Stdout)
		}
		return all.String()
	}
	before := records()
	for _, want := range []string{`"uses": 1`, `"provider": "gce"`, `"fleet_default": true`, `"kind": "apply"`, `"function": "file.managed"`} {
		must.Equal(t, "the records hold "+want, strings.Contains(before, want), true)
	}

	c.Master.Kill()
	c.StartMaster()
	c.AwaitOnline("w1", true)
	must.Equal(t, "records", records(), before)
	c.StartMinion("w2", "--token", unused)
	c.AwaitOnline("w2", true)
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=ok w2=changed")
}

func TestATokenAdmitsOnlyWhatItSays(t *testing.T) {
	c, _ := fleet(t, "")
	token := c.Token("--role", "node", "--provider", "aws", "--id", "w*")
	must.Equal(t, "the token is one word", len(strings.Fields(token)), 1)
	listed := c.Kmaster("token", "list").Expect(0, "w*", "0/1").Stdout
	must.Equal(t, "the list shows the token", strings.Contains(listed, token), false)

	c.StartMinion("m1", "--token", token).Wait().Expect(1, "w*")
	c.StartMinion("w1", "--token", token)
	c.AwaitOnline("w1", true)
	c.StartMinion("w2", "--token", token).Wait().Expect(1, "used")
	c.StartMinion("w3", "--token", c.Token("--ttl", "1ms")).Wait().Expect(1, "expired")

	revoked := c.Token()
	said := c.Kmaster("token", "revoke", revoked).Expect(0, "Revoked").Stdout
	must.Equal(t, "revoking repeats the token", strings.Contains(said, revoked), false)
	c.StartMinion("w4", "--token", revoked).Wait().Expect(1, "revoked")

	must.Equal(t, "nodes", fmt.Sprint(c.Nodes()), "[{w1 [node] aws true }]")
	must.Equal(t, "usable tokens", c.Kmaster("token", "list", "-o", "json").Expect(0).Line(), "[]")
}

func TestSettingsMeantForRenderStayOutOfTokensAndNodes(t *testing.T) {
	c, _ := fleet(t, "")
	c.Env = append(c.Env, "KMASTER_ROLE=master", "KMASTER_PROVIDER=aws", "KMASTER_VERSION=1.0")
	c.Join("w1")
	c.Kmaster("nodes", "set", "w1", "--provider", "gce").Expect(0)
	must.Equal(t, "nodes", fmt.Sprint(c.Nodes()), "[{w1 [] gce true }]")
}

func TestNodesCanBeShownChangedAndRemoved(t *testing.T) {
	c, _ := fleet(t, "", "w1", "w2")
	c.Kmaster("nodes", "set", "w1", "--role", "a", "--role", "b", "--provider", "gce").Expect(0, "a,b")
	c.Kmaster("nodes", "show", "w1").Expect(0, "online", "\n  kernel: ", " Linux\n")
	var shown struct {
		Grains struct {
			Roles []string
			Cloud string
		}
	}
	c.Kmaster("nodes", "show", "w1", "-o", "json").Expect(0).Decode(&shown)
	must.Equal(t, "grains", fmt.Sprint(shown.Grains), "{[a b] gce}")
	must.Equal(t, "table", c.Kmaster("nodes", "--target", "role:b").Expect(0).Stdout,
		"NODE  STATUS  ROLES  PROVIDER  REVISION\nw1    online  a,b    gce       -\n")

	c.Kmaster("nodes", "set", "w1", "--role", "").Expect(0)
	c.Kmaster("nodes", "remove", "w2").Expect(0)
	must.Equal(t, "nodes", fmt.Sprint(c.Nodes()), "[{w1 [] gce true }]")
	c.Kmaster("ping", "-o", "json").Expect(0).Report("w1=ok")
}
