package trigger_test

import (
	"strings"
	"testing"

	"kmaster/internal/api/event"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/trigger"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func check(t *testing.T, triggers, workflow string) error {
	files := treetest.FromMap(map[string]string{
		"top.sls.yaml": "\ufeffnodegroups: {web: [a, b], odd: 'w[0-9]', racked: 'G@rack:1'}\r\ntriggers:\r\n  " + triggers + "\r\n",
		"top.sls":      "base: {'*': []}", "ops.sls": workflow,
	})
	found := &tree.Tree{States: files, TopYAML: new(must.Get(files.File("top.sls.yaml")))}
	settings, err := top.ReadSettings(found, nil)
	if err != nil {
		return err
	}
	return trigger.Checker{Tree: found, Settings: settings, Example: event.Example}.Check(t.Context()).Err()
}

func ping(target string) string {
	return "a:\n  salt.function:\n    - name: test.ping\n    - tgt: " + target + "\n"
}

func TestBadTriggersAreRefusedWithTheirLine(t *testing.T) {
	for entry, want := range map[string]string{
		"t: {cron: '@daily'}":                                  "t lacks run",
		"t: {run: ops}":                                        "lacks cron or event",
		"t: {cron: , run: ops}":                                "cron is empty",
		"t: {cron: '@daily', event: a, run: ops}":              "has both",
		"t: {cron: '@daily', target: a, run: ops}":             "does not go with cron",
		"t: {cron: '@daily', timezone: Berlin, run: ops}":      "no time zone",
		"t: {cron: '0 25 * * *', run: ops}":                    "above maximum",
		"t: {cron: '@daily', run: opps}":                       `there is no SLS "opps"`,
		"t: {corn: '@daily', run: ops}":                        `no key "corn"`,
		"t: {event: a, timezone: UTC, run: ops}":               "timezone goes with cron",
		"t: {event: node/drift, run: ops}":                     "node/drifted",
		"t: {event: job/ended, target: a, run: ops}":           "have no node",
		"t: {event: a, target: 'N@racked', run: ops}":          "a node chooses its own grain",
		"t: {event: a, target: 'E@w.*', run: ops}":             "regular expression",
		"t: {event: a, target: 'a or N@odd', run: ops}":        "regular expression",
		"t: {event: a, target: '', run: ops}":                  "target is empty",
		"a b: {event: a, run: ops}":                            "only letters",
		"t: {event: " + strings.Repeat("a", 300) + ", run: o}": "past the limit",
	} {
		treetest.WantError(t, check(t, entry, ping("a")), "top.sls.yaml:3: ", want)
	}
}

func TestAWorkflowIsCompiledForAnExampleOfItsEvent(t *testing.T) {
	const cron, drift, own = "cron: '0 3 * * *', timezone: Europe/Berlin", "event: node/drifted, target: 'N@web or role:db'", "event: 'app/*'"
	for _, c := range []struct{ when, workflow, want string }{
		{cron, ping("a") + "# {{ pillar.event.time }}", ""},
		{drift, ping("{{ pillar.event.node }}"), ""},
		{own, ping("{{ pillar.event.data.host }}{{ pillar.event.data.size | int + 1 }}"), ""},
		{own, ping("{{ pillar.event.data.deep.er }}"), ""},
		{own, ping("{{ salt['pillar.get']('event:data:host') }}"), ""},
		{cron, ping("{{ pillar.event.node }}"), "ops.sls:4: the trigger t cannot run ops: "},
		{drift, ping("{{ pillar.event.data.host }}"), "ops.sls:4"},
		{own, ping("{{ pillar.event.data.host }}{{ pillar.event.nod }}"), "'nod'"},
		{own, ping("{{ pillar.event.data.host }}{{ typo }}"), "'typo' is undefined"},
		{own, ping("{{ pillar.event.data.host }"), "ops.sls:4"},
		{own, ping("{{ pillar.event.data.host }}") + "b: {salt.runner: [name: x]}", "ops.sls:5"},
	} {
		err := check(t, "t: {"+c.when+", run: ops}", c.workflow)
		if c.want != "" {
			treetest.WantError(t, err, c.want)
		} else if err != nil {
			t.Errorf("%s: %v", c.workflow, err)
		}
	}
}
