package environ_test

import (
	"os"
	"testing"

	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestVariablesLastForTheRestOfOneRun(t *testing.T) {
	t.Setenv("SETENV_GONE", "x")
	const probe = `probe: {cmd.run: [name: 'echo "$SETENV_A ${SETENV_GONE-unset}" >$DIR/f']}`
	n := statetest.New(t, `
SETENV_A: {environ.setenv: [value: one, update_minion: true]}
more: {environ.setenv: [value: {SETENV_GONE: false}, false_unsets: true]}
guarded: {cmd.run: [name: 'false', unless: 'test "$SETENV_A" = one']}
$DIR/t: {file.managed: [source: salt://t, template: jinja]}
`+probe)
	n.Put("t", "{{ salt['environ.item'](['SETENV_A', 'SETENV_GONE']) }}")
	want := []string{"ok SETENV_A", "ok more", "ok guarded", "changed " + n.Dir + "/t", "changed probe"}
	n.DryRun(want...)
	n.Apply(want...)
	n.ExpectFiles(map[string]string{"f": "0644 one unset\n", "t": "0644 {'SETENV_A': 'one', 'SETENV_GONE': ''}"})
	must.Equal(t, "the minion's own", os.Getenv("SETENV_A"), "")

	n.Job.Mode, n.Job.Only = engine.RepairDrift, func(chunk *sls.Chunk) bool { return chunk.ID == "guarded" }
	must.Equal(t, "a check of one state", n.Run(t.Context(), true).Status, "ok")

	n.Job.Mode, n.Job.Only = engine.Apply, nil
	n.Put("main.sls", probe)
	n.Apply("changed probe")
	must.Equal(t, "a later run", n.Files()["f"], "0644  x\n")
}

func TestClearAllAndTheFunctions(t *testing.T) {
	t.Setenv("SETENV_GONE", "x")
	n := statetest.New(t, `
a: {module.run: [environ.setenv: [environ: {A: a}, clear_all: true, false_unsets: true], environ.setval: [B, b]]}
probe: {cmd.run: [name: 'echo "$A$B${SETENV_GONE-}" >$DIR/f']}`)
	n.Apply("changed a", "changed probe")
	n.ExpectFiles(map[string]string{"f": "0644 ab\n"})
}

func TestSetenvRefuses(t *testing.T) {
	for arguments, want := range map[string]string{"value: 1": "put it in quotes", "value: {'A=B': x}": "cannot be empty", `value: "a\0"`: "NUL"} {
		statetest.New(t, "X: {environ.setenv: ["+arguments+"]}").Refuses(want)
	}
}

func TestASecondApplyWithVariablesIsEmpty(t *testing.T) {
	n := statetest.New(t, "SETENV_A: {environ.setenv: [value: one]}\n$DIR/t: {file.managed: [source: salt://t, template: jinja]}")
	n.Put("t", "{{ salt['environ.get']('SETENV_A') }}")
	n.Converges()
	n.ExpectFiles(map[string]string{"t": "0644 one"})
}
