package e2e

import (
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
	"kmaster/test/pgptest"
)

func TestAPillarWithPGPMessages(t *testing.T) {
	const password = "q8Zr4vTn2LxW"
	c, key := harness.NewCluster(t), pgptest.NewKey(t)
	c.Join("w1")
	c.States("$DIR/password: {file.managed: [contents_pillar: 'db:password']}\nshow: {cmd.run: [name: 'cat $DIR/password', onchanges: [file: $DIR/password]]}")
	c.Write("pillar/top.sls", "base: {'*': [db]}")
	c.Write("pillar/db.sls", "#!yaml|gpg\ndb:\n  password: |\n    "+key.Armored(password+"\n", "    ")+"\n")
	c.Kmaster("apply").Expect(1, "db.sls:4", "kmaster keys import")
	c.Run("kmaster", "render").Expect(0)
	c.Run("kminion", "apply", "--data-dir", "data").Expect(1, "only a master can decrypt")

	c.Write("key.asc", key.Private())
	var imported struct{ Fingerprint string }
	c.Kmaster("keys", "import", "key.asc", "-o", "json").Expect(0).Decode(&imported)
	c.Kmaster("keys", "list").Expect(0, imported.Fingerprint)
	c.Kmaster("audit").Expect(0, "keys import")
	c.Kmaster("keys", "rotate", "seal", "--yes").Expect(0)
	applied := c.Kmaster("apply", "-o", "json").Expect(0)
	must.Equal(t, "the file", c.Read("password"), password+"\n")
	must.Equal(t, "the report has the password", strings.Contains(applied.Stdout, password), false)

	c.Kmaster("keys", "remove", imported.Fingerprint).Expect(0)
	c.Kmaster("apply").Expect(1, "kmaster keys import")
}
