package system_test

import (
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
	"kmaster/test/statetest"
)

// A run only stops for a reboot, and these tests have no daemon that would make it.

func TestOnlyACauseReboots(t *testing.T) {
	const causes = "quiet: test.nop\nloud: test.succeed_with_changes\n"
	for arguments, want := range map[string]bool{
		"always: True":                       true,
		"always: True, onlyif: 'false'":      false,
		"watch: [loud]":                      true,
		"watch: [quiet]":                     false,
		"listen: [loud]":                     true,
		"listen: [quiet]":                    false,
		"onchanges: [loud]":                  true,
		"onchanges: [quiet]":                 false,
		"onfail: [loud]":                     false,
		"unless: 'false'":                    true,
		"unless: 'true'":                     false,
		"watch: [quiet], onlyif: 'true'":     false,
		"watch: [loud], onlyif: 'false'":     false,
		"watch: [quiet], onchanges: [loud]":  false,
		"always: True, require: [loud]":      true,
		"always: True, onchanges: [quiet]":   false,
		"always: True, check_cmd: ['false']": true,
	} {
		node := statetest.New(t, causes+"x: {system.rebooted: ["+arguments+"]}")
		node.Job.Reboots.Allowed = true
		planned := node.Outcome(t.Context(), true)
		applied := node.Outcome(t.Context(), false)
		last := planned.States[len(planned.States)-1]
		foreseen := strings.Contains(last.Comment, "Reboot the node") == want || last.Status == report.Unknown
		if !foreseen || planned.Stop != nil || (applied.Stop != nil) != want {
			t.Errorf("%s: planned\n%s\napplied\n%s", arguments, statetest.Describe(planned.Node), statetest.Describe(applied.Node))
		}
	}
}

func TestNothingToRebootForConverges(t *testing.T) {
	statetest.New(t, "conf: {file.managed: [name: $DIR/conf]}\nquiet: test.nop\nx: {system.rebooted: [watch: [quiet]]}").Converges()
}

func TestRefusals(t *testing.T) {
	for state, want := range map[string]string{
		"system.rebooted: []":                                "say when to reboot",
		"system.rebooted: [always: True, if_required: True]": "only one of",
		"system.rebooted: [always: True, timeout: 0]":        "timeout: want more than 0",
		"system.rebooted: [always: True, timeout: 99999]":    "at most 21600",
		"system.rebooted: [always: True]":                    "only a job from a master",
		"module.run: [system.reboot: []]":                    "only a job from a master",
		"module.run: [system.reboot: [at_time: '02:00']]":    "want whole minutes",
		"module.run: [system.reboot: [61]]":                  "from 0 to 60",
	} {
		statetest.New(t, "x: {"+state+"}").Refuses(want)
	}
	node := statetest.New(t, "x: {module.run: [system.reboot: [], test.ping: []]}")
	node.Job.Reboots.Allowed = true
	node.Refuses("must be the last thing")
}

func TestAStagedNodeSkipsIt(t *testing.T) {
	node := statetest.Staged(t, "x: {system.rebooted: [always: True]}\ny: {module.run: [system.reboot: []]}")
	node.Job.Reboots.Allowed = true
	node.Apply("skipped x", "skipped y")
}

func TestAPendingRebootLastsUntilABoot(t *testing.T) {
	node := statetest.New(t, "conf: {file.managed: [name: $DIR/conf]}\nx: {system.rebooted: [watch: [conf]]}")
	boot := "first"
	node.Job.Reboots.BootID = func() string { return boot }
	node.Apply("changed conf", "failed x")
	node.Apply("ok conf", "failed x")
	boot = "second"
	node.DryRun("ok conf", "ok x")
	node.Apply("ok conf", "ok x")
	boot = "first"
	node.Apply("ok conf", "ok x")
}

func TestDriftRepairNeverReboots(t *testing.T) {
	node := statetest.New(t, "conf: {file.managed: [name: $DIR/conf]}\nx: {system.rebooted: [watch: [conf]]}\ny: {system.rebooted: [onlyif: 'true']}")
	node.Job.Reboots.Allowed = true
	node.Job.Mode, node.Job.Only = engine.RepairDrift, func(*sls.Chunk) bool { return true }
	got := node.Outcome(t.Context(), false)
	if got.Stop != nil || got.Status != report.NodeFailed || len(got.States) != 2 || !strings.Contains(got.States[1].Comment, "drift repair never does that") {
		t.Errorf("got\n%s", statetest.Describe(got.Node))
	}
}
