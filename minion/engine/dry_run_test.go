package engine_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestADryRunSaysWhereItCannotKnow(t *testing.T) {
	for name, c := range map[string]struct {
		sls             string
		planned, actual []string
	}{
		"a guard names a pending path": {`
conf: {file.managed: [name: $DIR/conf, contents: x]}
guarded: {cmd.run: [name: 'true', unless: grep -q x $DIR/conf]}
relative: {cmd.run: [name: 'true', cwd: $DIR, unless: grep -q x conf]}
unrelated: {cmd.run: [name: 'true', unless: test -d /]}
follower: {cmd.wait: [name: 'true', watch: [guarded]]}`,
			[]string{"changed conf", "unknown guarded", "unknown relative", "ok unrelated", "unknown follower"},
			[]string{"changed conf", "ok guarded", "ok relative", "ok unrelated", "ok follower"}},
		"a guard follows a pending requisite": {`
first: {cmd.run: [name: 'true']}
between: {test.nop: [require: [first]]}
guarded: {cmd.run: [name: 'true', onlyif: 'false', require: [between]]}
idle: {test.nop: [onlyif: 'false', require: [first]]}`,
			[]string{"changed first", "ok between", "unknown guarded", "ok idle"},
			[]string{"changed first", "ok between", "ok guarded", "ok idle"}},
		"a command supplies what is missing": {`
make: {cmd.run: [name: mkdir $DIR/d && touch $DIR/d/junk]}
inside: {file.managed: [name: $DIR/d/f, contents: x]}
junk: {file.absent: [name: $DIR/d/junk, require: [make]]}
once: {cmd.run: [name: 'true', creates: $DIR/d, require: [make]]}`,
			[]string{"changed make", "unknown inside", "unknown junk", "unknown once"},
			[]string{"changed make", "changed inside", "changed junk", "ok once"}},
		"a command may fail": {`
try: {cmd.run: [name: 'false']}
rescue: {cmd.run: [name: 'true', onfail: [try]]}`,
			[]string{"changed try", "unknown rescue"}, []string{"failed try", "changed rescue"}},
		"being unknown spreads to another module's edit": {`
first: {cmd.run: [name: 'true']}
maybe: {file.managed: [name: $DIR/f, contents: "[a]\nb = 1", onlyif: 'false', require: [first]]}
edit: {ini.options_present: [name: $DIR/f, sections: {a: {b: 1}}]}`,
			[]string{"changed first", "unknown maybe", "unknown edit"}, []string{"changed first", "ok maybe", "changed edit"}},
		"being unknown spreads to the same file": {`
first: {cmd.run: [name: 'true']}
maybe: {file.managed: [name: $DIR/f, contents: x, onlyif: 'false', require: [first]]}
surely: {file.managed: [name: $DIR/f, contents: x]}`,
			[]string{"changed first", "unknown maybe", "unknown surely"}, []string{"changed first", "ok maybe", "changed surely"}},
	} {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, c.sls)
			node.DryRun(c.planned...)
			node.Apply(c.actual...)
		})
	}
}

func TestADryRunShowsChainsOfReactionsWithTheirCause(t *testing.T) {
	node := statetest.New(t, `
conf: {file.managed: [name: $DIR/conf, contents: x]}
a: {cmd.wait: [name: 'true', watch: [conf]]}
b: {cmd.wait: [name: ':', watch: [a]]}
hook: {cmd.run: [name: echo hook, onchanges: [b]]}
drain: {cmd.run: [name: echo drain, prereq: [a]]}`)
	want := []string{"changed conf", "changed drain", "changed a", "changed b", "changed hook"}
	planned := node.DryRun(want...)
	if a, b := planned.States[2].Comment, planned.States[3].Comment; !strings.Contains(a, "change of conf") || !strings.Contains(b, "change of a") {
		t.Errorf("causes: %q, %q", a, b)
	}
	node.Apply(want...)
	node.Apply("ok conf", "ok drain", "ok a", "ok b", "ok hook")
}

func TestADryRunOfEveryKindOfStateWritesNothing(t *testing.T) {
	node := statetest.New(t, `
a: {file.managed: [name: $DIR/new/a, contents: x, makedirs: True]}
b: {file.directory: [name: $DIR/dir, mode: 700, clean: True]}
c: {file.symlink: [name: $DIR/link, target: a]}
d: {file.absent: [name: $DIR/gone]}
e: {file.replace: [name: $DIR/text, pattern: a, repl: b, backup: .bak]}
f: {file.append: [name: $DIR/text, text: more]}
g: {file.blockreplace: [name: $DIR/text, content: x, append_if_not_found: True]}
h: {file.serialize: [name: $DIR/data, dataset: [1], serializer: json]}
i: {file.recurse: [name: $DIR/copy, source: salt://folder]}
j: {cmd.run: [name: touch $DIR/ran]}
k: {cmd.script: [source: salt://folder/script]}`)
	node.Put("folder/script", "touch $DIR/scripted\n")
	node.Seed(map[string]string{"dir/stale": "0644 ", "gone": "0644 ", "text": "0644 a\n"})
	var want []string
	for _, id := range "abcdefghijk" {
		want = append(want, "changed "+string(id))
	}
	node.DryRun(want...)
	node.Apply(want...)
}

// Random trees fight over a few paths, so that states meet what earlier ones made, replaced or removed.
func TestTheDryRunOfFileStatesEqualsTheApply(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		node := statetest.New(t, "")
		node.Put("folder/a", "copied\n")
		node.Put("folder/b/c", "deep\n")
		for range 2 { // the second round starts from the first one's files
			sls := statetest.RandomStates(random)
			node.Put("main.sls", sls)
			planned, applied := node.DryRun(), node.Apply()
			for i := range planned.States {
				planned.States[i].DurationMS, applied.States[i].DurationMS = 0, 0
				planned.States[i].Started = applied.States[i].Started
				if applied.States[i].Status == "failed" { // the kernel and the plan word a missing path differently
					planned.States[i].Comment, applied.States[i].Comment = "", ""
				}
			}
			if len(planned.Errors) > 0 || !reflect.DeepEqual(planned, applied) {
				t.Fatalf("seed %d:\n%s\nplanned:\n%sapplied:\n%s", seed, sls, statetest.Describe(planned), statetest.Describe(applied))
			}
			for name := range node.Files() {
				if strings.Contains(name, ".kminion") {
					t.Fatalf("seed %d left %s", seed, name)
				}
			}
		}
	}
}
