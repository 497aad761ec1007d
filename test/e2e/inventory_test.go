package e2e

import (
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestExportedInventoryAnswersADiff(t *testing.T) {
	const asking = `
out:
  file.managed:
    - name: $DIR/{{ grains.id }}.out
    - contents: WORD {{ salt['file.file_exists']('$DIR/' ~ grains.id ~ '.flag') }} {{ salt['file.readlink']('$DIR/link') }}
`
	const confiding = `
{% do salt['file.read']('$DIR/unmarked') %}{% do salt['cmd.run']('cat $DIR/unmarked') %}
{% do salt['file.readdir']('$DIR/keys') %}
{% do salt['file.file_exists']('/' ~ pillar.key) %}{% do salt['file.file_exists']('/' ~ pillar.key|upper) %}
`
	c, _ := fleet(t, "link: {file.symlink: [name: $DIR/link, target: somewhere]}", "w1", "w2")
	c.Kmaster("apply").Expect(0)
	c.States(asking + confiding)
	c.Write("pillar/top.sls", "base: {'*': [p]}")
	c.Write("pillar/p.sls", "key: !secret hunter2")
	c.Write("keys/hunter2", "")
	c.Write("unmarked", "swordfish")
	c.Write("w2.flag", "")
	c.Kmaster("apply").Expect(0)
	exported := c.Kmaster("nodes", "export").Expect(0, `"version": 1`, `"saltversion"`, "somewhere").Stdout
	for _, secret := range []string{"hunter2", "HUNTER2", "swordfish"} {
		must.Equal(t, "the inventory holds "+secret, strings.Contains(exported, secret), false)
	}

	c.Write("fleet.json", exported)
	c.Write("base/states/top.sls", "base: {'*': [main]}")
	c.Write("base/states/main.sls", strings.Replace(asking, "WORD", "old", 1))
	c.States(strings.Replace(asking, "WORD", "new", 1))
	c.Run("kmaster", "diff", "./base", "--inventory", "fleet.json", "--exit-code").
		Expect(2, "+new False somewhere", "+new True somewhere", "on 2 of 2 nodes")
	c.States(confiding)
	c.Run("kmaster", "diff", "./base", "--inventory", "fleet.json").Expect(1, "only a node can answer")
}
