package engine_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/test/statetest"
)

const copyBySlot = `
seed: {file.managed: [name: $DIR/seed, contents: blue]}
copy: {file.managed: [name: $DIR/copy, contents: "__slot__:salt:cmd.run('cat $DIR/seed') ~ -green"]}
`

func TestASlotSeesEarlierWrites(t *testing.T) {
	node := statetest.New(t, copyBySlot)
	node.DryRun("changed seed", "unknown copy")
	node.Apply("changed seed", "changed copy")
	node.ExpectFiles(map[string]string{"seed": "0644 blue\n", "copy": "0644 blue-green\n"})
	node.DryRun("ok seed", "ok copy")
	node.Seed(map[string]string{"copy": "0644 drifted"})
	node.Job.Mode, node.Job.Only = engine.RepairDrift, func(chunk *sls.Chunk) bool { return chunk.ID == "copy" }
	node.DryRun("changed copy")
}

func TestSlotsInNamesAndNestedValues(t *testing.T) {
	node := statetest.New(t, `
a:
  file.managed:
    - name: __slot__:salt:pillar.get(dir) ~ /a
    - mode: __slot__:salt:pillar.get(app).modes.0
    - source: salt://t
    - template: jinja
    - context: {deep: [{er: ['__slot__:salt:test.echo(text="x, (y)")']}]}
`)
	node.Put("t", "{{ deep[0].er[0] }}")
	node.Job.Pillar.Set("app", value.NewDict("modes", value.NewList("0600")))
	node.Converges()
	node.ExpectFiles(map[string]string{"a": "0600 x, (y)"})
}

func TestASlotIsNotCalledUnlessItsStateRuns(t *testing.T) {
	const touches = `"__slot__:salt:cmd.run('touch $DIR/called')"`
	node := statetest.New(t, "x: {test.show_notification: [text: "+touches+", unless: 'true']}")
	node.Apply("ok x")
	node.ExpectFiles(nil)
	node = statetest.New(t, "c: {cmd.run: [name: 'true']}\nx: {cmd.run: [name: "+touches+"]}\ny: {test.succeed_with_changes: [onchanges: [x]]}")
	node.DryRun("changed c", "unknown x", "unknown y")
}

func TestFaultySlots(t *testing.T) {
	for text, want := range map[string]string{
		"contents: '__slot__:salt:test.echo(a'":      "main.sls:1: contents: a slot has the form",
		"contents: '__slot__:other:test.echo(a)'":    "a slot has the form",
		"contents: '__slot__:salt:no.such()'":        "no.such is not supported",
		"contents: '__slot__:salt:test.echo(a).key'": "has no key key",
		"contents: '__slot__:salt:test.true() ~ a'":  "appends only to text",
		"failhard: '__slot__:salt:test.true()'":      "cannot be a slot",
		"onlyif: '__slot__:salt:test.true()'":        "a slot is not a command",
	} {
		statetest.New(t, "$DIR/f: {file.managed: ["+text+"]}").Refuses(want)
	}
}

func TestASecretInASlotStaysMasked(t *testing.T) {
	node := statetest.New(t, `
a: {file.managed: [name: $DIR/a, contents: "__slot__:salt:pillar.get(word)"]}
b: {file.managed: [name: $DIR/b, contents: "__slot__:salt:cmd.run('base64 $DIR/a')"]}
c: {cmd.run: [name: "echo $W | rev", env: {W: "__slot__:salt:pillar.get(word)"}]}
`)
	node.Job.Pillar.Set("word", value.NewSecret("hunter2hunter2"))
	node.Seed(map[string]string{"a": "0644 old\n", "b": "0644 old\n"})
	said := statetest.Describe(node.DryRun()) + statetest.Describe(node.Apply("changed a", "changed b", "changed c"))
	for _, form := range []string{"hunter2", "2retnuh", "aHVudGVy"} {
		if strings.Contains(said, form) {
			t.Errorf("%s is in\n%s", form, said)
		}
	}
	if got := node.Files()["a"]; !strings.HasSuffix(got, " hunter2hunter2\n") {
		t.Errorf("got %q", got)
	}
}

func TestASavedPlanIsBoundToTheAnswersOfSlots(t *testing.T) {
	node := statetest.New(t, copyBySlot+`named: {file.managed: [name: "__slot__:salt:cmd.run('echo $DIR/named')"]}`)
	node.SavePlan()
	node.AcceptsPlan()

	node = statetest.New(t, `x: {cmd.run: [name: "__slot__:salt:file.read($DIR/line)"]}`)
	node.Seed(map[string]string{"line": "0644 true"})
	node.SavePlan()
	node.AcceptsPlan()
	node.Seed(map[string]string{"line": "0644 touch $DIR/other"})
	node.RefusesPlan("has other arguments")
}
