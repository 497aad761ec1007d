//go:build python

package python_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/test/statetest"
	"kmaster/test/treetest"
)

const noteModule = `
import os, time
def _result(name, result=True, changes=None, comment=''): return dict(name=name, result=result, changes=changes or {}, comment=comment)
def present(name, text='x'):
    if os.path.exists(name) and open(name).read() == text:
        return _result(name)
    if not __opts__['test']:
        with open(name, 'w') as file: file.write(text)
    return _result(name, None if __opts__['test'] else True, {'text': text}, ['Write', 'it'])
def idle(name, **kwargs): return _result(name, comment=repr(sorted(kwargs)))
def mod_watch(name, sfun, **kwargs):
    if os.path.exists('$DIR/broken'): return _result(name, False, comment='broken')
    if not __opts__['test']:
        with open('$DIR/reactions', 'a') as file: file.write(sfun + open('$DIR/conf').read())
    return _result(name, None if __opts__['test'] else True, {'reacted': True})
def wrapped(name, **kwargs):
    result = __states__['file.managed'](name, **kwargs)
    if not __opts__['test']:
        result['comment'] = open(name).read()
    return result
def probes(name):
    __opts__['test'] = True
    return _result(name, comment=str(__states__['file.managed'](name)['result']))
def makes(name):
    if not __opts__['test'] or name:
        __salt__['file.mkdir'](name)
    return _result(name, changes={'made': os.path.isdir(name)})
def hangs(name):
    time.sleep(600)
def waits(name, timeout): time.sleep(timeout * 3); return _result(name)
def crashes(name): os._exit(9)
def wrong(name): return {'result': True}
`

func TestACustomStateMeetsTheContract(t *testing.T) {
	node := newNode(t, "n: {note.present: [name: $DIR/n, text: hello, umask: '077']}", "_states/note.py", noteModule)
	ran := node.Converges().States[0]
	if !ran.Irreversible || ran.RanBy != report.ByTree || ran.Comment != "Write\nit" {
		t.Errorf("got %+v", ran)
	}
	node.ExpectFiles(map[string]string{"n": "0600 hello"})

	node.Seed(map[string]string{"n": "0600 drifted"})
	node.Job.Mode, node.Job.Only = engine.RepairDrift, func(*sls.Chunk) bool { return true }
	node.Converges()
}

func TestAStatesArguments(t *testing.T) {
	says(t, newNode(t, `
a: {note.idle: [order: 1, onlyif: 'true', provider: p, requre: 1, timeout: 60]}
b: {note.present: [txet: 1]}
c: note.waits
d: note.wrong
e: note.none`, "_states/note.py", noteModule).Apply("ok a", "failed b", "failed c", "failed d", "failed e"),
		"['provider', 'requre', 'timeout']", "note.present has no argument txet", "note.waits needs the argument timeout",
		"lacks name, changes, comment", "states/_states/note.py does not define it")
}

func TestAReactionIsOwedUntilItSucceeds(t *testing.T) {
	node := newNode(t, "conf: {file.managed: [name: $DIR/conf, contents: new]}\nn: {note.idle: [watch: [conf]]}", "_states/note.py", noteModule)
	node.DryRun("changed conf", "changed n")
	node.Seed(map[string]string{"broken": "0644 "})
	node.Apply("changed conf", "failed n")
	if err := os.Remove(filepath.Join(node.Dir, "broken")); err != nil {
		t.Fatal(err)
	}
	node.DryRun("ok conf", "changed n")
	node.Apply("ok conf", "changed n")
	node.Apply("ok conf", "ok n")
	expect(t, node.Files()["reactions"], "0644 idlenew\n")
}

func TestAStateRunsOthers(t *testing.T) {
	node := newNode(t, `
before: {test.succeed_with_changes: [prereq: [w]]}
w: {note.wrapped: [name: $DIR/w, source: salt://t, template: jinja]}
p: {note.probes: [name: $DIR/p]}`, "_states/note.py", noteModule, "t", "{{ salt['a.f']() }}", "_modules/a.py", "def f(): return __salt__['test.echo']('deep')")
	says(t, node.Converges(), "/w): deep", "/p): None")
	node.ExpectFiles(map[string]string{"w": "0644 deep"})

	node.Put("main.sls", "m: {note.makes: [name: $DIR/d]}\nr: {module.run: [a.make: [$DIR/e]]}")
	node.Put("_modules/a.py", "def make(name): __salt__['file.mkdir'](name); return 5")
	says(t, node.DryRun("unknown m", "changed r"), "calls file.mkdir")
	node.Job.Prune = true
	says(t, node.Apply("changed m", "changed r"), "made:true", "a.make:5")
	node.ExpectFiles(map[string]string{"w": "0644 deep", "d": "0755/", "e": "0755/"})
}

func TestAnUndoRestoresWhatAStateHasHadKminionWrite(t *testing.T) {
	node := newNode(t, "")
	node.Seed(map[string]string{"w": "0644 old"})
	node.Job.States = treetest.FromFS(fstest.MapFS{
		"main.sls":        {Data: []byte(node.Expand("w: {note.wrapped: [name: $DIR/w, contents: new]}\nf: test.fail_without_changes"))},
		"_states/note.py": {Data: []byte(noteModule)},
	}, "states")
	says(t, converge.RunOrUndo(t.Context(), node.Job), "changed w", "note.wrapped")
	node.ExpectFiles(map[string]string{"w": "0644 old"})
}

func TestACrashOrAHangFailsOnlyItsState(t *testing.T) {
	node := newNode(t, `
first: note.idle
hang: {note.hangs: [timeout: 1]}
crash: note.crashes
own: {note.waits: [timeout: 0.1]}
after: {note.present: [name: $DIR/n]}`, "_states/note.py", noteModule)
	says(t, node.Apply("ok first", "failed hang", "failed crash", "ok own", "changed after"),
		"states/_states/note.py:29: timed out after 1s", "ended unexpectedly (exit status 9)")
}

func TestAModuleLoadsOnceWhatItNeedsIsThere(t *testing.T) {
	node := newNode(t, "lib: {file.managed: [name: $DIR/late.py, contents: N = 1]}\nuse: {a.f: [require: [lib]]}", "_states/a.py", `
import sys
sys.path.append('$DIR')
import late
def f(name): return dict(name=name, result=True, changes={}, comment='')`)
	node.DryRun("changed lib", "unknown use")
	node.Apply("changed lib", "ok use")
}

func TestATreeOverridesOneOfOurStates(t *testing.T) {
	node := newNode(t, "a: test.fail_without_changes\nb: test.nop\nc: {file.managed: [name: $DIR/c]}",
		"_states/test.py", "def fail_without_changes(name): return dict(name=name, result=True, changes={}, comment='', warnings=['mind'])",
		"_states/file.py", "import absent\ndef managed(name): pass")
	says(t, node.Apply("ok a", "ok b", "changed c"), "test.fail_without_changes: mind", "left out: states/_states/file.py:1: ModuleNotFoundError")
}

func TestADryRunStopsAStateThatIgnoresIt(t *testing.T) {
	node := newNode(t, "a: blind.writes\nb: blind.runs\nc: blind.asks", "_states/blind.py", `
import os
def writes(name):
    try: open('$DIR/a', 'w').close()
    except: pass
    return dict(name=name, result=True, changes={}, comment='')
def runs(name): os.system('touch $DIR/b')
def asks(name): __salt__['cmd.run']('touch $DIR/c')`)
	node.DryRun("unknown a", "unknown b", "unknown c")
	node.Job.Mode, node.Job.Only = engine.RepairDrift, func(*sls.Chunk) bool { return true }
	node.DryRun("skipped a", "skipped b", "skipped c")
}

func TestAStagedNodeLeavesTheMachineAlone(t *testing.T) {
	for _, attempt := range []string{
		"open('$DIR/a', 'w')", "os.mkdir('$DIR/a')", "os.mkfifo('$DIR/a')", "subprocess.call(['touch', '$DIR/a'])", "__salt__['cmd.run']('touch $DIR/a')",
	} {
		node := newNode(t, "{{ salt['a.f']() }}", "_modules/a.py", "import os, subprocess\ndef f(): "+attempt)
		node.Job.Root = t.TempDir()
		node.Refuses("under --root, Python may not go on")
	}
	node := newNode(t, "n: {note.present: [name: $DIR/n]}\n/f: {file.managed: [contents: {{ salt['a.f']() }}]}",
		"_states/note.py", noteModule, "_modules/a.py", "def f(): return 'text'")
	node.Job.Root = t.TempDir()
	if result := node.Apply(); len(result.States) == 0 { // this Python cannot be kept from changing the machine
		says(t, result, "Python before 3.8")
	} else {
		expect(t, strings.Join(statetest.Statuses(result), ", "), "skipped n, changed /f")
	}
	node.ExpectFiles(nil)
}
