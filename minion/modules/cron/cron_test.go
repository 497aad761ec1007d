package cron_test

import (
	"fmt"
	"testing"

	"kmaster/test/statetest"
)

const marker = "# Lines below here are managed by Salt, do not edit\n"

// newNode has a crontab program that keeps the one crontab in the node's folder. The lab tests the real one.
func newNode(t testing.TB, main string) *statetest.Node {
	n := statetest.New(t, main)
	n.Program("crontab", `case "$*" in
		*-l) cat $DIR/tab 2>/dev/null || { echo no crontab for root >&2; exit 1; } ;;
		*) cat >$DIR/tab ;;
	esac`)
	n.Put("tab", "@daily {{ what }}\r\n@hourly b")
	return n
}

func TestCrontab(t *testing.T) {
	statetest.Edits(t, newNode, "tab", map[string]statetest.Edit{
		"Salt's text and order": {
			SLS: `a: {cron.present: [special: '@daily', comment: "one\ntwo"]}
b  c: {cron.present: [minute: '*/5', dayweek: Mon-Fri, identifier: id, commented: true]}
MAILTO: {cron.env_present: []}`,
			Before: "1 1 * * * own\n",
			After: "1 1 * * * own\n" + marker + "MAILTO=\"\"\n# SALT_CRON_IDENTIFIER:id\n#DISABLED#*/5 * * * mon-fri b  c\n" +
				"# one\n# two SALT_CRON_IDENTIFIER:a\n@daily a\n",
		},
		"random keeps what Salt chose": {SLS: "x: {cron.present: [minute: random, hour: '2:10']}",
			Before: marker + "# note SALT_CRON_IDENTIFIER:x\n17 9 * * * x\n"},
		"a new command, in place": {SLS: "x: {cron.present: [identifier: id]}",
			Before: marker + "#  note SALT_CRON_IDENTIFIER:id\n@daily old\n\n1\t2 * * * y\n",
			After:  marker + "#  note SALT_CRON_IDENTIFIER:id\n* * * * * x\n\n1\t2 * * * y\n"},
		"a job with no identifier": {SLS: "x: {cron.present: [identifier: false]}",
			Before: marker + "* * * * * x\n", After: marker + "# SALT_CRON_IDENTIFIER:x\n* * * * * x\n"},
		"absent": {SLS: "x: {cron.absent: []}\nA: {cron.env_absent: []}\nB: {cron.env_present: [value: a b]}",
			Before: "@daily x\n" + marker + "A=1\nB=2\n# c SALT_CRON_IDENTIFIER:x\n@daily x\n", After: "@daily x\n" + marker + "B=a b\n"},
		"absent with no crontab": {SLS: "x: {cron.absent: []}"},
		"file":                   {SLS: "salt://tab: {cron.file: [template: jinja, context: {what: a}]}", Before: "old\n", After: "@daily a\n@hourly b\n"},
		"file without replace":   {SLS: "x: {cron.file: [name: 'salt://tab', replace: false]}", Before: "old\n"},
		"a line break":           {SLS: `x: {cron.present: [name: "a\n* * * * * b"]}`, Refusal: "line break"},
		"a value's line break":   {SLS: `x: {cron.env_present: [value: "a\nb"]}`, Refusal: "line break"},
		"minute 60":              {SLS: "x: {cron.present: [minute: 60]}", Refusal: "from 0 to 59"},
		"two fields":             {SLS: "x: {cron.present: [hour: 1 2]}", Refusal: "not a cron field"},
		"an option":              {SLS: "x: {cron.present: [user: -r]}", Refusal: "dash"},
		"no such user":           {SLS: "x: {cron.present: [user: no-such-user]}", Refusal: "does not exist"},
	})
}

func TestRandomIsStableAndSpreadsNodes(t *testing.T) {
	tabs := map[string]bool{}
	for i := range 5 {
		n := newNode(t, "x: {cron.present: [minute: random, hour: '1:4']}")
		n.Job.Grains.Set("id", fmt.Sprint("node", i))
		n.Converges()
		tabs[n.Files()["tab"]] = true
	}
	if len(tabs) < 3 {
		t.Errorf("five nodes share %d schedules", len(tabs))
	}
}

func TestAnUnreadableCrontabIsNotReplaced(t *testing.T) {
	n := statetest.New(t, "x: {cron.present: []}")
	n.Program("crontab", "echo permission denied >&2; exit 1")
	n.Refuses("permission denied")
}

func TestACrontabThatIsNotTextIsNotEdited(t *testing.T) {
	n := newNode(t, "job: {cron.present: [special: '@daily']}")
	n.Seed(map[string]string{"tab": "0600 @\x00d\x00a\x00i\x00l\x00y\x00"})
	n.Refuses("the crontab of")
}

func TestAUserWhoDoesNotExistHasNothingToRemove(t *testing.T) {
	newNode(t, "x: {cron.absent: [user: no-such-user]}\nX: {cron.env_absent: [user: no-such-user]}").Apply("ok x", "ok X")
}
