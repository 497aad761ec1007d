package event_test

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

// sender keeps each event as its tag and its data.
type sender struct {
	events []string
	fault  error
}

func (*sender) Job() string { return "j1" }

func (s *sender) Send(_ context.Context, tag, data string) error {
	if s.fault == nil {
		s.events = append(s.events, tag+" "+data)
	}
	return s.fault
}

func newNode(t *testing.T, sls string) (*statetest.Node, *sender) {
	node, events := statetest.New(t, sls), &sender{}
	node.Job.Events = events
	return node, events
}

func TestSendAndWait(t *testing.T) {
	node, sent := newNode(t, `
conf: {file.managed: [name: $DIR/conf, contents: x]}
app/a: {event.send: [data: {n: 1, k: data}, k: keyword, other: [x], with_grains: [id], with_env_opts: True, onchanges: [conf]]}
app/b: {event.wait: [data: {n: 2}, watch: [conf]]}
app/c: {event.fire_master: [show_changed: False, onchanges: [conf]]}`)
	node.Converges()
	must.EqualItems(t, "events", sent.events, []string{
		`app/a {"grains":{"id":"node1"},"saltenv":"base","pillarenv":null,"k":"data","other":["x"],"n":1}`, `app/b {"n":2}`, "app/c {}",
	})
}

func TestTheFunctionsSend(t *testing.T) {
	t.Setenv("KMINION_TOKEN", "t")
	t.Setenv("PLAIN", "p")
	node, sent := newNode(t, `
a: {module.run: [event.send: [app/a, {data: {k: 1}}, {with_env: [PLAIN, KMINION_TOKEN]}, {more: 2}]]}
b: {module.run: [event.fire_master: [{data: {k: 2}}, {tag: app/b}]]}`)
	node.Apply("changed a", "changed b")
	must.EqualItems(t, "events", sent.events, []string{`app/a {"environ":{"PLAIN":"p"},"more":2,"k":1}`, `app/b {"k":2}`})
}

func TestWhatCannotBeSentIsRefused(t *testing.T) {
	for arguments, want := range map[string]string{
		"name: node/drifted":                 "main.sls:1",
		"name: salt/minion/other/x":          "another node",
		"data: [1]":                          "data",
		"data: {a: {{ 'x' * 40000 }} }":      "limit of 32 KiB",
		"data: {a: .nan}":                    "JSON",
		"preload: {id: other}":               "preload",
		"with_grains: os":                    "a list of keys",
		"name: ok, fire_event: [not, a tag]": "fire_event",
	} {
		node, sent := newNode(t, "x: {event.send: ["+arguments+"]}")
		node.Refuses(want)
		must.Equal(t, "events", len(sent.events), 0)
	}
}

func TestAnEventThatIsNotSentFailsItsState(t *testing.T) {
	node, sent := newNode(t, `
a: event.send
b: {file.managed: [name: $DIR/b, contents: x, fire_event: True]}
c: {test.nop: [require: [b]]}`)
	sent.fault = errors.New("no master")
	node.Apply("failed a", "failed b", "blocked c")

	node.Job.Events = nil
	said := statetest.Describe(node.Apply("skipped a", "ok b", "ok c"))
	must.Equal(t, "mentions of the master", strings.Count(said, "this run has no master"), 2)
}

func TestFireEventSendsEachFinalResultOnce(t *testing.T) {
	node, sent := newNode(t, `
conf: {file.managed: [name: $DIR/conf, contents: x, fire_event: app/conf]}
bad: {test.fail_without_changes: [fire_event: True]}
blocked: {test.nop: [require: [bad], fire_event: True]}
script: {cmd.run: [name: "true\nseq 30000", fire_event: True]}
quiet: {test.nop: [fire_event: False]}`)
	node.DryRun()
	must.Equal(t, "events of a dry run", len(sent.events), 0)
	node.Apply("changed conf", "failed bad", "blocked blocked", "changed script", "ok quiet")
	want := [][]string{
		{`app/conf {"ret":{"__id__":"conf","__sls__":"main","__run_num__":0`, `"result":true`},
		{"bad {", `"result":false`}, {"blocked {", "requisite failed"}, {"true seq 30000 {", `"changes":{"cut":true}`},
	}
	must.Equal(t, "events", len(sent.events), len(want))
	for i, got := range sent.events {
		if !strings.HasPrefix(got, "salt/state_result/j1/node1/"+want[i][0]) || !strings.Contains(got, want[i][1]) {
			t.Errorf("got %s, want %q", got, want[i])
		}
	}
}

func TestNoSecretOrPrivateTextLeavesTheNode(t *testing.T) {
	const secret = "hunter2-Xk93mmq"
	node, sent := newNode(t, `
{% set s = pillar.password %}
old: {file.managed: [name: $DIR/old, contents: new, fire_event: True]}
app/{{ s }}: {event.send: [data: {plain: {{ s }}, {{ s }}: key, upper: {{ s | upper }}, encoded: "{{ s | base64_encode }}"}, with_pillar: True]}
file: {file.managed: [name: $DIR/file, contents_pillar: password, fire_event: True]}
echo: {cmd.run: [name: "echo {{ s }} | rev", fire_event: True]}
cat: {cmd.run: [name: base64 $DIR/file, fire_event: {{ s }}]}
call: {module.run: [event.send: [app/call, {data: {p: {{ s | upper }} }}]]}
url: {event.send: [data: {url: "https://me:t0ken@example.com"}]}`)
	node.Job.Pillar.Set("password", value.NewSecret(secret))
	node.Seed(map[string]string{"old": "0600 private words", "file": "0644 before"})
	node.Apply()
	must.Equal(t, "events", len(sent.events), 7)
	all := strings.ToLower(strings.Join(sent.events, "\n"))
	for _, text := range []string{"hunter2", "xk93mmq", "qmm39kx", base64.StdEncoding.EncodeToString([]byte(secret))[:12], "private words", "t0ken"} {
		if strings.Contains(all, strings.ToLower(text)) {
			t.Errorf("%q is in\n%s", text, all)
		}
	}
}
