package savedplan_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestANodeSaysHowItDiffersFromItsPlan(t *testing.T) {
	const sls = `
first: {file.managed: [name: $DIR/first, contents: x]}
same: {file.managed: [name: $DIR/same, contents: same]}
edited: {file.managed: [name: $DIR/edited, source: 'salt://t', template: jinja, show_changes: false]}
gone: {file.absent: [name: $DIR/gone]}
script: {cmd.script: [source: 'salt://s', template: jinja]}
run: {cmd.run: [name: 'echo {{ grains.word }} >$DIR/ran', env: {A: '{{ grains.env }}'}]}`
	for want, depart := range map[string]func(*statetest.Node){
		"same (file.managed $DIR/same) would now change":                     func(n *statetest.Node) { n.Seed(map[string]string{"same": "0644 other\n"}) },
		"first (file.managed $DIR/first) is in the plan, and would no":       func(n *statetest.Node) { n.Seed(map[string]string{"first": "0644 x\n"}) },
		"edited (file.managed $DIR/edited) would replace something":          func(n *statetest.Node) { n.Seed(map[string]string{"edited": "0644 mine\n"}) },
		"gone (file.absent $DIR/gone) would replace something":               func(n *statetest.Node) { n.Seed(map[string]string{"gone/new": "0644 mine\n"}) },
		"edited (file.managed $DIR/edited) would write or run other content": func(n *statetest.Node) { n.Job.Grains.Set("text", "b") },
		"script (cmd.script) would write or run other content":               func(n *statetest.Node) { n.Job.Grains.Set("script", "b") },
		"run (cmd.run echo b >$DIR/ran) would now change":                    func(n *statetest.Node) { n.Job.Grains.Set("word", "b") },
		"run (cmd.run echo a >$DIR/ran) has other arguments":                 func(n *statetest.Node) { n.Job.Grains.Set("env", "b") },
		"first (file.managed $DIR/first) would now fail":                     func(n *statetest.Node) { n.Seed(map[string]string{"first": "0755/"}) },
	} {
		node := statetest.New(t, sls)
		node.Put("t", "{{ grains.text }}")
		node.Put("s", "echo {{ grains.script }}")
		node.Job.Grains = value.NewDict("id", "n", "script", "a", "text", "a", "word", "a", "env", "a")
		node.Seed(map[string]string{"same": "0644 same\n", "edited": "0644 old\n", "gone/f": "0644 f\n"})
		node.SavePlan()
		depart(node)
		node.RefusesPlan(want)
	}
}

func TestAGuardOnAFileThatIsYetToBeWrittenMayGoEitherWay(t *testing.T) {
	for word, want := range map[string]string{"yes": "changed guarded", "no": "ok guarded"} {
		node := statetest.New(t, "flag: {file.managed: [name: $DIR/flag, contents: '"+word+"']}\n"+
			"guarded: {file.managed: [name: $DIR/guarded, contents: x, onlyif: grep -q yes $DIR/flag]}")
		if states := node.SavePlan(); states[1].Status != report.Unknown {
			t.Fatalf("%+v", states)
		}
		if warnings := node.Apply("changed flag", want).Warnings; len(warnings) > 0 {
			t.Error(warnings)
		}
	}
}

func TestWhatDiffersByNatureDoesNotBreakAPlan(t *testing.T) {
	node := statetest.New(t, `
touch: {file.touch: [name: $DIR/stamp]}
backup: {file.managed: [name: $DIR/old, contents: new, backup: minion]}
salted: {ssh_known_hosts.present: [name: example.org, config: $DIR/known, enc: ssh-ed25519, hash_known_hosts: true,
  key: AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl]}
derived: {file.copy: [name: $DIR/copy, source: $DIR/known]}`)
	node.Seed(map[string]string{"old": "0644 old\n"})
	node.SavePlan()
	node.AcceptsPlan()
}

func TestAnApplySaysWhatItDidBeyondItsPlan(t *testing.T) {
	node := statetest.New(t, `
meddle: {cmd.run: [name: 'echo other | tee $DIR/f >$DIR/source']}
f: {file.managed: [name: $DIR/f, contents: x]}
copy: {file.managed: [name: $DIR/copy, source: $DIR/source]}`)
	node.Seed(map[string]string{"f": "0644 x\n", "source": "0644 x\n"})
	node.SavePlan()
	got := node.Apply("changed meddle", "changed f", "changed copy").Warnings.Error()
	if want := node.Expand("f (file.managed $DIR/f) made a change that the plan does not list\n" +
		"copy (file.managed $DIR/copy) used other content than the plan shows"); got != want {
		t.Error(got)
	}
}

func TestAPlanCoversPruning(t *testing.T) {
	const keptState = "kept: {file.managed: [name: $DIR/kept, contents: k]}\n"
	node := statetest.New(t, keptState+"dropped: {file.managed: [name: $DIR/sub/f, contents: x, makedirs: true]}\n")
	node.Apply("changed kept", "changed dropped")
	node.Put("main.sls", keptState)
	node.Job.Prune = true
	node.SavePlan()
	node.Seed(map[string]string{"sub/mine": "0644 mine\n"})
	node.RefusesPlan("$DIR/sub (orphan.pruned) is in the plan, and would no longer change")
	must.Succeed(t, os.Remove(filepath.Join(node.Dir, "sub/mine")))
	node.AcceptsPlan()
	node.ExpectFiles(map[string]string{"kept": "0644 k\n"})
}

func TestAFingerprintFollowsASecretAndTellsNothingOfIt(t *testing.T) {
	node := statetest.New(t, "f: {file.managed: [name: $DIR/f, contents_pillar: token]}")
	node.Job.Pillar.Set("token", value.NewSecret("hunter2hunter2"))
	first := node.SavePlan()
	if text := fmt.Sprint(first); strings.Contains(text, "hunter2") || strings.Contains(text, fmt.Sprintf("%.4x", sha256.Sum256([]byte("hunter2hunter2\n")))) {
		t.Error(text)
	}
	must.Succeed(t, os.Remove(filepath.Join(node.Job.DataDir, "plan.key")))
	if errors := node.Run(t.Context(), false).Errors.Error(); !strings.Contains(errors, "plan.key is gone") {
		t.Error(errors)
	}
	second := node.SavePlan()
	for part := range strings.SplitSeq(first[0].Fingerprint, ".") {
		if strings.Contains(second[0].Fingerprint, part) {
			t.Errorf("%s does not depend on the key", part)
		}
	}
	node.Job.Pillar.Set("token", value.NewSecret("another secret"))
	node.RefusesPlan("would write or run other content")
}

// plannedTree has a state of a random kind for each of some paths, and random files at those.
func plannedTree(t *testing.T, random *rand.Rand) (node *statetest.Node, paths []string) {
	kinds := []string{
		"file.managed: [name: $DIR/%s, contents: wanted, mode: '0644']",
		"file.managed: [name: $DIR/%s, contents: wanted, mode: '0600', show_changes: false, backup: minion]",
		"file.absent: [name: $DIR/%s]",
		"file.symlink: [name: $DIR/%s, target: /wanted, force: true]",
		"file.append: [name: $DIR/%s, text: wanted]",
		"file.serialize: [name: $DIR/%s, dataset: {a: 1}, serializer: json]",
	}
	var sls strings.Builder
	seeds := map[string]string{}
	for i := range 1 + random.IntN(6) {
		name := fmt.Sprint("f", i)
		fmt.Fprintf(&sls, "%s: {%s}\n", name, fmt.Sprintf(kinds[random.IntN(len(kinds))], name))
		if seed := []string{"", "0644 wanted\n", "0600 wanted\n", "0644 old\n"}[random.IntN(4)]; seed != "" {
			seeds[name] = seed
		}
		paths = append(paths, name)
	}
	sls.WriteString("react: {cmd.run: [name: 'echo >>$DIR/reacted', onchanges: [f0]]}")
	node = statetest.New(t, sls.String())
	node.Seed(seeds)
	return node, paths
}

func TestAnUntouchedNodeAcceptsItsPlanAndAnEditedOneRefuses(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(7, seed))
			node, paths := plannedTree(t, random)
			node.SavePlan()
			before, name := node.Files(), paths[random.IntN(len(paths))]
			at := filepath.Join(node.Dir, name)
			must.Succeed(t, os.RemoveAll(at))
			node.Seed(map[string]string{name: "0644 by hand\n"})
			node.RefusesPlan(name + " (")

			must.Succeed(t, os.Remove(at))
			maps.DeleteFunc(before, func(other, _ string) bool { return other != name })
			before["unrelated"] = "0644 by hand\n"
			node.Seed(before)
			node.AcceptsPlan()
		})
	}
}
