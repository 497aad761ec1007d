package service

import (
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/system/systemd"
	"kmaster/test/must"
)

const lastingMask, runtimeMask = systemd.ConfigDir + "/" + testUnit, systemd.RuntimeDir + "/" + testUnit

func TestTheTwoMasksAreSetAndRemovedApart(t *testing.T) {
	n := newNode(t, daemonFile, down)
	for _, runtime := range []bool{false, true} {
		plan := n.converges((&masked{n.named(), runtime}).Plan, "Mask "+testName, "daemon-reload")
		must.Equal(t, "the reload must outlive a crash", plan.FollowUp, true)
	}
	n.converges((&unmasked{n.named(), false}).Plan, "Unmask "+testName, "daemon-reload")
	must.Equal(t, "the masks", [2]bool{n.exists(lastingMask), n.exists(runtimeMask)}, [2]bool{false, true})
}

func TestAMaskedUnitStartsOnlyWithUnmask(t *testing.T) {
	n := newNode(t, daemonFile+installable, down)
	n.link(lastingMask, "/dev/null")
	n.refuses((&running{named: n.named()}).Plan, "is masked by "+lastingMask)
	n.refuses((&enabled{named: n.named(), unmasking: unmasking{UnmaskRuntime: true}}).Plan, "is masked by "+lastingMask)
	n.converges((&dead{named: n.named(), unmasking: unmasking{Unmask: true}}).Plan, testName+" is stopped")
	n.converges((&running{named: n.named(), unmasking: unmasking{Unmask: true}}).Plan,
		"Unmask "+testName+"; Start "+testName, "daemon-reload", "start "+testUnit)
}

func TestAnAdministratorsUnitFileIsNeitherReplacedNorRemoved(t *testing.T) {
	n := newNode(t, "", down)
	n.accept(host.WriteFile{Path: lastingMask, Content: host.Text(daemonFile), Mode: 0o644, Owner: host.NoOwner})
	n.refuses((&masked{named: n.named()}).Plan, "the mask would replace "+lastingMask)
	n.converges((&unmasked{named: n.named()}).Plan, testName+" is not masked in "+systemd.ConfigDir)
}

func TestAReloadThatAnEarlierRunMissedIsMadeUp(t *testing.T) {
	n := newNode(t, daemonFile, down)
	n.link(lastingMask, "/dev/null")
	n.env.FollowUpPending = true
	n.applies((&masked{named: n.named()}).Plan, "Reload systemd for an earlier change", "daemon-reload")
}
