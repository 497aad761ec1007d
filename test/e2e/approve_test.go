package e2e

import (
	"strings"
	"testing"
)

func TestAnAdminApprovesTheIDsThatNodesHaveChosen(t *testing.T) {
	c, _ := fleet(t, "x: {file.managed: [name: '$DIR/{{ grains.id }}.got', contents_pillar: word]}", "db1", "db2")
	c.Join("db3", "--id", "db*")
	c.Write("pillar/top.sls", "base: {'db*': [db]}")
	c.Write("pillar/db.sls", "word: !secret q8Zr4vTn2LxW")
	c.Kmaster("nodes").Expect(0, "Not vouched for: db1, db2.")
	c.Kmaster("apply", "-o", "json").Expect(1, "kmaster nodes approve db1").Report("db1=failed db2=failed db3=changed")

	c.Kmaster("nodes", "approve", "db1", "bd2").Expect(1, "there is no node")
	c.Kmaster("nodes").Expect(0, "Not vouched for: db1, db2.")
	c.Kmaster("nodes", "approve", "db1", "db2").Expect(0, "Approved db1, db2.")
	if said := c.Kmaster("nodes").Expect(0).Stderr; strings.Contains(said, "vouched") {
		t.Error(said)
	}
	c.Kmaster("apply", "-o", "json").Expect(0).Report("db1=changed db2=changed db3=ok")
}
