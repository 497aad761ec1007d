package service

import (
	"testing"

	"kmaster/test/must"
)

func TestNoBlockOnlyQueuesTheJob(t *testing.T) {
	n := newNode(t, daemonFile, down)
	unit := n.named()
	unit.NoBlock = true
	function := (&running{named: unit}).Plan
	n.applies(function, "Start "+testName, "queue start "+testUnit)
	n.env.Rechecking = true
	must.Equal(t, "the changes left", len(n.applies(function, testName+" is running").Changes), 0)
}
