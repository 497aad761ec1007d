package service

import (
	"testing"

	"kmaster/test/must"
)

func TestDeadStopsAUnitThatIsNotDown(t *testing.T) {
	for _, now := range []status{up, crashing} {
		n := newNode(t, daemonFile, now)
		n.converges((&dead{named: n.named()}).Plan, "Stop "+testName, "stop "+testUnit)
		n.converges((&dead{named: n.named()}).React, testName+" is stopped")
	}
}

func TestAMissingUnitIsDeadButADryRunMayNotKnowThat(t *testing.T) {
	n := newNode(t, "", down)
	function := (&dead{named: n.named(), Enable: enable}).Plan
	must.Equal(t, "why it is unknown", n.converges(function, testName+" is stopped").Unsure, "")
	n.env.UnknownEffects = "the package"
	must.Equal(t, "why it is unknown", n.dryRun(function).Unsure, testUnit+" does not exist yet, but the package may bring it")
}
