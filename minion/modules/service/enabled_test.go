package service

import (
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/system/systemd"
	"kmaster/test/must"
)

func TestEnablingAndDisablingLeaveTheUnitAsItRuns(t *testing.T) {
	n := newNode(t, daemonFile+installable, down)
	n.converges((&disabled{n.named()}).Plan, testName+" is not enabled")
	n.converges((&enabled{named: n.named()}).Plan, "Enable "+testName, "enable "+testUnit)
	n.converges((&disabled{n.named()}).Plan, "Disable "+testName, "disable "+testUnit)
}

func TestAUnitThatIsEnabledUntilTheNextBootIsEnabledForGoodAndCanGoBack(t *testing.T) {
	n := newNode(t, daemonFile+installable, down)
	n.makeFolder(systemd.RuntimeDir + "/multi-user.target.wants")
	n.link(systemd.RuntimeDir+"/multi-user.target.wants/"+testUnit, "../"+testUnit)
	function := (&enabled{named: n.named()}).Plan
	_, env, err := n.plan(function, false)
	must.Succeed(t, err)
	inverses := must.Get(env.Host.Steps()[0].(host.Action).Undo(t.Context(), nil))
	must.EqualItems(t, "the undo", inverses, []host.Inverse{{Kind: host.UnitAtBoot, Name: testUnit, Was: systemd.WasRuntime}})
	n.converges(function, "Enable "+testName, "enable "+testUnit)
}

func TestAStaticUnitHasNothingToEnable(t *testing.T) {
	n := newNode(t, daemonFile, down)
	_, env, err := n.plan((&enabled{named: n.named()}).Plan, false)
	must.Succeed(t, err)
	must.Equal(t, "the steps", len(env.Host.Steps()), 0)
	must.EqualItems(t, "the notes", env.Notes(), []string{testUnit + " has nothing to enable: only other units start it"})
}

func TestAUnitWithOnlyAlsoIsEnabledIfTheUnitsThatItNamesAre(t *testing.T) {
	const socket = testName + ".socket"
	n := newNode(t, daemonFile+"[Install]\nAlso="+socket+"\n", down)
	n.addUnit(socket, installable, down)
	function := (&enabled{named: n.named()}).Plan
	planned, _, err := n.plan(function, true)
	must.Succeed(t, err)
	must.Equal(t, "the dry run", planned.Comment, "Enable "+testName)
	n.link(bootLink(socket), "../"+socket)
	n.converges(function, testName+" is enabled")
}

func TestAMissingUnitIsDisabledAndCannotBeEnabled(t *testing.T) {
	n := newNode(t, "", down)
	n.converges((&disabled{n.named()}).Plan, testName+" is not enabled")
	n.refuses((&enabled{named: n.named()}).Plan, "does not exist")
}

func TestEnableIsReadAsSaltReadsItOrRefused(t *testing.T) {
	for given, want := range map[any]atBoot{true: enable, 1: enable, " TRUE": enable, false: disable, "off": disable, "": disable} {
		var got atBoot
		must.Succeed(t, got.UnmarshalValue(given))
		must.Equal(t, "the argument", got, want)
	}
	must.FailWith(t, new(atBoot).UnmarshalValue("yes"), "want True or False")
}
