package modules_test

import (
	"testing"

	"kmaster/internal/salt/funcs"
	"kmaster/test/statetest"
)

func TestAPlanHoldsOnlyForRandomValuesWithASeed(t *testing.T) {
	planned := func(call string) *statetest.Node {
		n := statetest.New(t, "x: {file.managed: [name: $DIR/f, contents: 'v{{ salt.random."+call+" }}']}")
		n.SavePlan()
		return n
	}
	planned("rand_int(1, 1000000, seed='a')").AcceptsPlan()
	planned("get_str(30, punctuation=False)").RefusesPlan("x")
}

func TestAMasterNeverSleepsOrConnectsForATree(t *testing.T) {
	for _, name := range []string{"test.sleep", "network.connect", "pkg.latest_version", "file.find"} {
		if funcs.PureFunctions().Has(name) {
			t.Errorf("a pillar file may call %s", name)
		}
	}
}
