//go:build lab && salt

// Package salt_test makes the same calls with Salt and with kminion on a lab node, and compares what they return.
package salt_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

const (
	saltCall    = `salt-call --local --retcode-passthrough --out=json --log-level=quiet `
	kminionCall = `kminion call --states /root/states --pillar /root/pillar --grains /etc/salt/grains -o json `
)

// call is a line of a file in testdata: the words after salt-call, and after " # " how the answers are compared.
//
//	(nothing)        they are equal
//	fails            both programs fail
//	moves            they have the same shape, and their numbers are near
//	random           they have the same shape and length
//	without KEY: ... they are equal but for keys that start so, for the reason given
//	differs: ...     they differ, for the reason given
type call struct{ words, rule string }

// group is a file in testdata. Its lines that start with a word and a colon are scripts.
type group struct {
	setup string // runs once
	reset string // if set, Salt makes all calls after it, and then kminion does
	probe string // prints what a call has left on the node, which must be equal too
	calls []call
}

func readGroup(t *testing.T, file string) (g group) {
	data, err := os.ReadFile(file)
	must.Succeed(t, err)
	scripts := map[string]*string{"setup": &g.setup, "reset": &g.reset, "probe": &g.probe}
	for line := range strings.SplitSeq(string(data), "\n") {
		if word, script, _ := strings.Cut(line, ": "); scripts[word] != nil {
			*scripts[word] += script + "\n"
		} else if line != "" && line[0] != '#' {
			words, rule, _ := strings.Cut(line, " # ")
			g.calls = append(g.calls, call{words, rule})
		}
	}
	return g
}

// answer is how one program has ended a call.
type answer struct {
	leaves       map[string]any
	failed       bool
	output, left string
}

func (g group) ask(t *testing.T, node *lab.Node, program string, c call) answer {
	output, err := node.Command("bash", "-c", "cd /root; "+program+c.words).Output()
	a := answer{failed: err != nil, output: string(output)}
	var printed struct {
		Local any
		Nodes map[string]struct{ Return any }
	}
	if json.Unmarshal(output, &printed) == nil {
		for _, only := range printed.Nodes {
			printed.Local = only.Return
		}
		a.leaves = leaves(printed.Local)
	}
	if g.probe != "" {
		a.left = node.Run(t, g.probe)
	}
	return a
}

func (g group) answers(t *testing.T, node *lab.Node) (salt, ours []answer) {
	if g.reset == "" {
		for _, c := range g.calls {
			salt, ours = append(salt, g.ask(t, node, saltCall, c)), append(ours, g.ask(t, node, kminionCall, c))
		}
		return salt, ours
	}
	all := func(program string) (answers []answer) {
		node.Run(t, g.reset)
		for _, c := range g.calls {
			answers = append(answers, g.ask(t, node, program, c))
		}
		return answers
	}
	return all(saltCall), all(kminionCall)
}

// verdict is how well a function agrees with Salt's. That of its worst call counts.
type verdict int

const (
	same verdict = iota
	moving
	different
	wrong
)

// judge returns the faults of a call, and its verdict if there are none.
func (c call) judge(salt, ours answer) (verdict, []string) {
	kind, _, _ := strings.Cut(c.rule, ":")
	v, faults := same, differences(salt.leaves, ours.leaves, equal)
	switch key, without := strings.CutPrefix(kind, "without "); {
	case kind == "differs" && len(faults) == 0 && salt.failed == ours.failed && salt.left == ours.left:
		return wrong, []string{"it is listed as different, and is the same"}
	case kind == "differs":
		return different, nil
	case kind == "fails" && salt.failed:
		faults = nil
	case kind == "moves":
		v, faults = moving, movingDifferences(salt.leaves, ours.leaves)
	case kind == "random":
		v, faults = moving, differences(salt.leaves, ours.leaves, sameLength)
	case without:
		v, faults = different, slices.DeleteFunc(faults, func(fault string) bool { return strings.HasPrefix(fault, "/"+key) })
	case kind != "":
		faults = append(faults, "the rule is not known, or Salt has not failed")
	}
	if salt.failed != ours.failed || (kind != "fails" && len(ours.leaves) == 0) {
		faults = append(faults, fmt.Sprintf("Salt failed: %t, with %.300s\nwe failed: %t, with %.900s", salt.failed, salt.output, ours.failed, ours.output))
	}
	if salt.left != ours.left {
		faults = append(faults, fmt.Sprintf("Salt left\n%s\nand we\n%s", salt.left, ours.left))
	}
	return v, faults
}

// programs is what each node gets.
type programs struct{ saltCall, saltRoot, kminion string }

func share(t *testing.T, l *lab.Lab) programs {
	p := programs{saltCall: os.Getenv("SALT_CALL"), saltRoot: os.Getenv("SALT_ROOT")}
	if !filepath.IsAbs(p.saltCall) || !filepath.IsAbs(p.saltRoot) {
		t.Fatal("set SALT_CALL to the path of Salt 3007.8's salt-call, and SALT_ROOT to the folder that has Salt and its Python")
	}
	must.Succeed(t, exec.Command("cp", "-a", p.saltRoot+"/.", filepath.Join(l.Share, "salt")).Run())
	p.kminion = l.Build(t, "kminion")
	return p
}

// boot returns a node with kminion, and with Salt at the same path as here.
func (p programs) boot(t *testing.T, l *lab.Lab) *lab.Node {
	program, root := p.saltCall, p.saltRoot
	node := l.Boot(t, strings.ReplaceAll(path.Base(t.Name()), "_", "-"))
	node.Run(t, `mkdir -p "$(dirname "$1")"; ln -s /srv/share/salt "$1"`, filepath.Clean(root))
	if inside, _ := filepath.Rel(root, program); filepath.IsLocal(inside) {
		node.Run(t, `ln -s "$1" /usr/local/bin/salt-call`, program)
	} else {
		node.Install(t, program)
	}
	node.Install(t, p.kminion)
	node.WriteFile(t, "/etc/salt/grains", "id: n1\n", 0o600)
	node.Install(t, "../testdata/publish.sh")
	node.Install(t, "../testdata/publish-rpm.sh")
	node.WriteFile(t, "/etc/salt/minion", "id: n1\nfile_roots: {base: [/root/states]}\npillar_roots: {base: [/root/pillar]}\n", 0o600)
	node.WriteFile(t, "/root/pillar/top.sls", "base: {'*': [app]}\n", 0o600)
	node.WriteFile(t, "/root/pillar/app.sls", "app: {port: 8080, hosts: [a, b]}\nrole: web\n", 0o600)
	node.WriteFile(t, "/root/states/motd/init.sls", "x: test.nop\n", 0o644)
	node.WriteFile(t, "/root/states/motd/text", "Welcome\n", 0o644)
	node.Run(t, `mv /usr/local/bin/publish{.sh,}; mv /usr/local/bin/publish-rpm{.sh,}; salt-call --version | grep -F 3007.8`)
	return node
}

func TestFunctionsReturnWhatSaltReturns(t *testing.T) {
	l := lab.New(t)
	p := share(t, l)
	files, err := filepath.Glob("testdata/*.txt")
	must.Succeed(t, err)
	verdicts, calls := map[string]verdict{}, 0
	var counting sync.Mutex
	t.Cleanup(func() { summarize(t, verdicts, calls) })
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			g := readGroup(t, file)
			node := p.boot(t, l)
			node.Run(t, g.setup)
			salt, ours := g.answers(t, node)
			counting.Lock()
			defer counting.Unlock()
			for i, c := range g.calls {
				v, faults := c.judge(salt[i], ours[i])
				if len(faults) > 0 {
					v = wrong
					t.Errorf("%s\n%s", c.words, strings.Join(faults[:min(len(faults), 8)], "\n"))
				} else if v == different {
					t.Logf("%s: %s", c.words, c.rule)
				}
				function := strings.Fields(c.words)[0]
				verdicts[function] = max(verdicts[function], v)
			}
			calls += len(g.calls)
		})
	}
}

func summarize(t *testing.T, verdicts map[string]verdict, calls int) {
	t.Logf("%d calls of %d functions", calls, len(verdicts))
	for v, label := range []string{"are the same", "move, and are near", "differ on purpose", "are wrong"} {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(verdicts)), func(name string) bool { return verdicts[name] != verdict(v) })
		t.Logf("%d %s: %s", len(names), label, strings.Join(names, " "))
	}
}
