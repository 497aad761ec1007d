package nodefacts_test

import (
	"testing"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

func TestFactsReplaceWhatANodeHasReported(t *testing.T) {
	grains := value.NewDict("id", "db1", "roles", "master", "cloud", "aws", "kmaster", "mine", "os", "Debian")
	nodefacts.Facts{ID: "w1", Roles: []string{"node"}, Number: 3, Addresses: []string{"192.0.2.1"}}.Assign(grains)
	must.Equal(t, "the grains", value.Repr(grains), "{'id': 'w1', 'roles': ['node'], 'kmaster': {'number': 3, 'addresses': ['192.0.2.1']}, 'os': 'Debian'}")
	must.Equal(t, "the mine's entry", value.Repr(nodefacts.Describe(grains)),
		"{'id': 'w1', 'roles': ['node'], 'provider': '', 'number': 3, 'addresses': ['192.0.2.1']}")
}

func TestOnlyIDRoleAndProviderAreFixed(t *testing.T) {
	for text, fixed := range map[string]bool{"w* and role:node or provider:gce": true, "G@os:Debian": false, "I@tier:db": false, "S@10.0.0.0/8": false} {
		must.Equal(t, text, nodefacts.CheckFixed(must.Get(target.Parse(text, nil))) == nil, fixed)
	}
}

func TestVouchingIsNeededOnlyWhereTheIDDecides(t *testing.T) {
	for text, needed := range map[string]bool{"*": false, "role:node": false, "role:node or w1": false, "w1": true, "role:node and not db*": true} {
		node, expr := nodefacts.Facts{ID: "w1", Roles: []string{"node"}}, must.Get(target.Parse(text, nil))
		must.Equal(t, text+", once vouched for", node.NeedsVouching(expr), false)
		node.Unvouched = true
		must.Equal(t, text, node.NeedsVouching(expr), needed)
	}
}
