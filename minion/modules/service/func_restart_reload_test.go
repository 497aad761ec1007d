package service

import (
	"testing"

	"kmaster/minion/system/systemd"
)

func TestAReloadNeverStartsAUnitAndRestartsOneOnlyByForce(t *testing.T) {
	n := newNode(t, daemonFile, down)
	restart := &restartFunc{named: n.named(), job: systemd.Restart}
	reload, forceReload := &restartFunc{named: n.named(), job: systemd.Reload}, &restartFunc{named: n.named(), job: systemd.Reload, force: true}
	n.refuses(reload.Plan, "is not running")
	n.applies(forceReload.Plan, testName+" is stopped")
	n.applies(restart.Plan, "Restart "+testName, "restart "+testUnit)
	n.refuses(reload.Plan, "has no ExecReload")
	n.applies(forceReload.Plan, "Restart "+testName, "restart "+testUnit)
	n.addUnit(testUnit, daemonFile+"ExecReload=/bin/true\n", up)
	n.applies(reload.Plan, "Reload "+testName, "reload "+testUnit)
}
