package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/test/harness"
	"kmaster/test/must"
)

// withTriggers writes a tree that has Salt's top file, with the triggers beside it.
func withTriggers(c *harness.Cluster, triggers, sls, workflow string) {
	c.Write("top.sls.yaml", "triggers:\n  "+triggers+"\n")
	c.Write("states/top.sls", "base: {'*': [main]}")
	c.Write("states/main.sls", sls)
	c.Write("states/ops/flow.sls", workflow)
}

func awaitTrigger(t *testing.T, c *harness.Cluster, name string, holds func(client.Trigger) bool) (shown client.Trigger) {
	t.Helper()
	must.EventuallySucceed(t, name+" is as expected", func() error {
		result := c.Kmaster("triggers", "show", name, "--master", c.Addresses(), "-o", "json").Expect(0)
		shown = client.Trigger{}
		result.Decode(&shown)
		if !holds(shown) {
			return fmt.Errorf("it is %s", result.Stdout)
		}
		return nil
	})
	return shown
}

// hasEnded holds once a number of occurrences have been skipped, or run to their end.
func hasEnded(count int) func(client.Trigger) bool {
	return func(t client.Trigger) bool {
		ended := t.RunCount
		for _, skip := range t.Skipped {
			ended += skip.Count
		}
		return ended >= uint64(count) && (t.LastRun == nil || t.LastRun.Status != "running")
	}
}

func sendTo(c *harness.Cluster, node, tag, text string) {
	c.Kmaster("call", "--target", node, "event.send", tag, `data={"x": `+string(must.Get(json.Marshal(text)))+"}").Expect(0)
}

func TestTwoNodesThatDriftAtOnceAreBothHealed(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("w1", "--role", "web")
	c.Join("w2", "--role", "web")
	c.Join("d1", "--role", "db")
	const heal = "heal: {event: node/drifted, target: 'role:web', run: ops.flow}"
	withTriggers(c, heal, greeting, "heal:\n  salt.state:\n    - tgt: {{ pillar.event.nod }}\n    - highstate: true\n")
	c.Kmaster("lint").Expect(1, "states/ops/flow.sls:3", "nod")
	c.Kmaster("apply").Expect(1, "states/ops/flow.sls:3", "the trigger heal cannot run")
	withTriggers(c, "heal: {cron: '0 3 * *', run: ops.flow}", greeting, "a: test.nop")
	c.Kmaster("apply").Expect(1, "top.sls.yaml:2", "fields")
	must.Equal(t, "jobs", len(jobs(c)), 0)

	withTriggers(c, heal, greeting, "heal:\n  salt.state:\n    - tgt: {{ pillar.event.node }}\n    - highstate: true\n")
	c.Kmaster("lint").Expect(0)
	c.Kmaster("apply", "--target", "w1", "--set", "word=kept").Expect(0)
	c.Kmaster("triggers").Expect(0, "No triggers are in force")
	c.Kmaster("apply", "--set", "word=kept").Expect(0)
	for _, node := range []string{"d1", "w1", "w2"} {
		c.Write(node+".out", "edited\n")
	}
	awaitTrigger(t, c, "heal", hasEnded(2))
	awaitDrift(t, c, "d1: drifted")
	must.Equal(t, "the files", c.Read("w1.out")+c.Read("w2.out")+c.Read("d1.out"), "kept\nkept\nedited\n")
	c.Kmaster("triggers").Expect(0, "node/drifted on role:web", "succeeded")
	c.Kmaster("audit").Expect(0, "kmaster:trigger", "trigger=heal", "node=w2")

	c.Kmaster("users", "add", "one", "--role", "operator", "--target", "w1").Expect(0)
	shown := as(c, "one", "triggers", "-o", "json").Expect(0, `"w1"`).Stdout
	must.Equal(t, "a limited operator sees another node or a workflow", strings.Contains(shown, `"w2"`) || strings.Contains(shown, `"workflow"`), false)
	as(c, "one", "triggers", "resume", "heal").Expect(1, "limited")
}

func TestAnEventsTextsStayData(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("n1")
	c.Join("n2")
	withTriggers(c, "note: {event: 'app/note', run: ops.flow}\n  aim: {event: 'app/aim', run: ops.aim}",
		"a: test.nop", `
shell:
  salt.function:
    - name: cmd.run
    - tgt: {{ pillar.event.node }}
    - arg:
      - printf '%s\0' {{ pillar.event.data.x | quote }} >> $DIR/quoted
state:
  salt.state:
    - tgt: {{ pillar.event.node }}
    - sls: [note]
    - pillar: {text: {{ pillar.event.data.x }}, file: n{{ pillar.event.cursor }}.note}
`)
	c.Write("states/note.sls", "$DIR/{{ pillar.file }}: {file.managed: [contents_pillar: text, contents_newline: false]}")
	c.Write("states/ops/aim.sls", "a:\n  salt.function:\n    - name: cmd.run\n    - tgt: {{ pillar.event.data.x }}\n    - arg: [echo >> $DIR/aimed]\n")
	c.Kmaster("apply").Expect(0)

	texts := []string{
		"{{ 7*7 }} {% raw %}", "'; touch $PWD/escaped; '", "a, file: escaped}\n", "runas=nobody", "\x1b[2J\"\\ é # !secret",
		"x}\nmore:\n  salt.function: [name: cmd.run, tgt: '*', arg: [touch escaped]]\n#",
	}
	for _, text := range texts {
		sendTo(c, "n1", "app/note", text)
	}
	runs := awaitTrigger(t, c, "note", hasEnded(len(texts))).Runs
	must.EqualItems(t, "what the shell got", strings.Split(c.Read("quoted"), "\x00"), append(slices.Clone(texts), ""))
	for i, text := range texts {
		must.Equal(t, "what the state got", c.Read("n"+runs[len(texts)-1-i].Cursor+".note"), strings.TrimSuffix(text, "\n"))
	}
	must.Equal(t, "something has escaped", c.Exists("escaped"), false)

	targets := []string{"*", "n?", "n1 or n2", "L@n1,n2", "n1\n    - tgt_type: pcre", "n2"}
	for _, text := range targets {
		sendTo(c, "n1", "app/aim", text)
	}
	aim := awaitTrigger(t, c, "aim", hasEnded(len(targets)))
	must.Equal(t, "commands run", c.Read("aimed"), "\n")
	must.Equal(t, "its status", aim.Status, client.TriggerActive)
	c.Kmaster("triggers").Expect(0, "5 unsafe")
}

func TestATriggerDoesNotLoopAndStopsAfterFailures(t *testing.T) {
	t.Parallel()
	metrics := harness.FreeAddress(t)
	c := harness.NewCluster(t, "--metrics-listen", metrics)
	c.Join("n1")
	withTriggers(c, "echo: {event: app/echo, run: ops.flow}\n  sick: {cron: '* * * * * *', run: ops.sick}", "a: test.nop",
		"again: {salt.function: [name: event.send, tgt: n1, arg: [app/echo]]}")
	c.Write("states/ops/sick.sls", "a: {salt.function: [name: cmd.run, tgt: n1, arg: [test -e $DIR/well]]}")
	c.Kmaster("apply").Expect(0)
	sendTo(c, "n1", "app/echo", "")
	echo := awaitTrigger(t, c, "echo", hasEnded(2))
	must.Equal(t, "the loop", fmt.Sprint(echo.RunCount, " ", echo.Skipped[0].Reason, " ", echo.Skipped[0].Detail), "1 loop echo > echo")

	sick := awaitTrigger(t, c, "sick", func(t client.Trigger) bool { return t.Status == client.TriggerStopped })
	must.Equal(t, "runs", sick.RunCount, 3)
	c.Kmaster("triggers").Expect(0, "sick has stopped, because 3 runs in a row have failed")
	c.Kmaster("events", "--type", "trigger/*").Expect(0, "trigger/stopped", "sick")
	c.Master.Await("a trigger has stopped")
	response, err := http.DefaultClient.Do(must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+metrics+"/metrics", http.NoBody)))
	must.Succeed(t, err)
	defer response.Body.Close()
	must.Equal(t, "the metric", strings.Contains(string(must.Get(io.ReadAll(response.Body))), `kmaster_trigger_stopped{trigger="sick"} 1`), true)

	c.Write("well", "")
	c.Kmaster("users", "add", "eye", "--role", "viewer").Expect(0)
	c.Kmaster("users", "add", "hand", "--role", "operator").Expect(0)
	as(c, "eye", "triggers", "resume", "sick").Expect(1, "operator")
	as(c, "hand", "triggers", "resume", "sik").Expect(1, "did you mean")
	as(c, "hand", "triggers", "resume", "sick").Expect(0, "Resumed sick")
	awaitTrigger(t, c, "sick", func(t client.Trigger) bool { return t.LastRun.Status == "succeeded" && t.NextRun != nil })
	c.Kmaster("audit").Expect(0, "triggers resume")
}
