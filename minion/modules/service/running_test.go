package service

import (
	"errors"
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/system/systemd"
	"kmaster/test/must"
)

var enable, disable = atBoot{given: true, on: true}, atBoot{given: true}

func TestRunningStartsAUnitThatIsNotUp(t *testing.T) {
	for _, now := range []status{down, crashing} {
		n := newNode(t, daemonFile, now)
		plan := n.converges((&running{named: n.named()}).Plan, "Start "+testName, "start "+testUnit)
		must.Equal(t, "a reaction must follow a start", plan.StillReact, false)
	}
	n := newNode(t, daemonFile, up)
	n.converges((&running{named: n.named()}).Plan, testName+" is running")
}

func TestWaitingForAStartDoesNotReplaceARestart(t *testing.T) {
	n := newNode(t, daemonFile, status{Loaded: true, Starting: true, Was: systemd.WasUnsteady})
	plan := n.converges((&running{named: n.named()}).Plan, "Start "+testName, "start "+testUnit)
	must.Equal(t, "a reaction must follow", plan.StillReact, true)
}

func TestEnablingARunningUnitDoesNotReplaceItsRestart(t *testing.T) {
	n := newNode(t, daemonFile+installable, up)
	plan := n.converges((&running{named: n.named(), Enable: enable}).Plan, "Enable "+testName, "enable "+testUnit)
	must.Equal(t, "a reaction must follow", plan.StillReact, true)
	n.converges((&running{named: n.named()}).Plan, testName+" is running")
	n.converges((&running{named: n.named(), Enable: disable}).Plan, "Disable "+testName, "disable "+testUnit)
}

func TestAFailedStartFailsTheState(t *testing.T) {
	n := newNode(t, daemonFile, down)
	n.failure = errors.New("it did not stay up")
	_, outcome, err := n.apply((&running{named: n.named()}).Plan)
	must.FailWith(t, err, "it did not stay up")
	must.Equal[any](t, "the change", outcome.Changes[testName], false)
}

func TestAMissingUnitFailsUnlessAPackageMayBringIt(t *testing.T) {
	n := newNode(t, "", down)
	function := (&running{named: n.named()}).Plan
	n.refuses(function, "the unit "+testUnit+" does not exist")
	n.accept(host.Action{UnknownEffects: host.PackageContents})
	must.Equal(t, "the dry run", n.dryRun(function).Comment, "Start "+testName)
}

func TestAReactionRestartsOrReloads(t *testing.T) {
	const reloadable = daemonFile + "ExecReload=/bin/kill -HUP $MAINPID\n"
	for _, c := range []struct {
		file          string
		now           status
		reload, force bool
		comment, job  string
	}{
		{daemonFile, up, false, false, "Restart ", "restart "},
		{reloadable, up, false, false, "Restart ", "restart "},
		{reloadable, up, true, false, "Reload ", "reload "},
		{reloadable, down, true, false, "Start ", "start "},
		{daemonFile, up, true, true, "Restart ", "restart "},
	} {
		n := newNode(t, c.file, c.now)
		n.applies((&running{named: n.named(), Reload: c.reload, Force: c.force}).React, c.comment+testName, c.job+testUnit)
	}
	n := newNode(t, daemonFile, up)
	n.refuses((&running{named: n.named(), Reload: true}).React, "has no ExecReload")
}

func TestLaterStatesOfADryRunSeeWhatEarlierOnesWouldDo(t *testing.T) {
	n := newNode(t, daemonFile+installable, down)
	start, stop := &running{named: n.named(), Enable: enable}, &dead{named: n.named(), Enable: disable}
	must.Equal(t, "the first", n.dryRun(start.Plan).Comment, "Enable "+testName+"; Start "+testName)
	must.Equal(t, "the second", n.dryRun(start.Plan).Comment, testName+" is running")
	must.Equal(t, "the third", n.dryRun(stop.Plan).Comment, "Stop "+testName+"; Disable "+testName)
}

func TestAStartByAPackageIsReportedOnceAndConfirmed(t *testing.T) {
	n := newNode(t, daemonFile, up)
	n.facts.Assume(systemd.Switch{Unit: testUnit, Aspect: systemd.Active}, systemd.Setting{On: true, Cause: "by its package"})
	plan := n.converges((&running{named: n.named()}).Plan, testName+" was started by its package", "confirm "+testUnit)
	must.Equal(t, "a reaction must follow", plan.StillReact, true)
}

func TestAOneShotUnitPassesItsRecheckAndHasNoUndo(t *testing.T) {
	n := newNode(t, daemonFile+"Type=oneshot\n", down)
	function := (&running{named: n.named()}).Plan
	_, env, err := n.plan(function, false)
	must.Succeed(t, err)
	must.Equal(t, "it is irreversible", env.Host.Irreversible(), true)
	n.env.Rechecking = true
	n.converges(function, testName+" is running")
}

func TestOnlySystemdIsAProvider(t *testing.T) {
	n := newNode(t, daemonFile, down)
	function := &running{named: n.named()}
	function.Provider = "upstart"
	n.refuses(function.Plan, "upstart is not supported")
}
