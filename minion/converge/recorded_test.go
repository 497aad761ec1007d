package converge_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022) // the recorded modes of files that commands create
	os.Exit(m.Run())
}

// Each case holds a tree, the files that exist beforehand, and what Salt 3007.8 made of them.
func TestAppliesAsSaltDoes(t *testing.T) {
	cases, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases", err)
	}
	for _, name := range cases {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			must.Succeed(t, err)
			node, want := statetest.New(t, ""), map[string]string{}
			for _, file := range archive.Files {
				switch kind, rest, _ := strings.Cut(file.Name, "/"); kind {
				case "states":
					node.Put(rest, string(file.Data))
				case "before":
					path, mode, _ := strings.Cut(rest+" 644", " ")
					node.Seed(map[string]string{path: "0" + mode[:3] + " " + string(file.Data)})
				case "want":
					want[rest] = string(file.Data)
				default:
					pillar, err := codec.ParseJSON(file.Name, file.Data)
					must.Succeed(t, err)
					node.Job.Pillar.Update(pillar.(*value.Dict))
				}
			}
			check := func(step string, result report.Node) {
				got := strings.ReplaceAll(strings.Join(statetest.Statuses(result), "\n")+"\n", "blocked ", "failed ")
				if got != node.Expand(want[step]) {
					t.Fatalf("%s: want\n%sgot\n%s", step, want[step], statetest.Describe(result))
				}
			}
			if want["dry-run"] != "" {
				check("dry-run", node.DryRun())
			}
			check("apply", node.Apply())
			var files map[string]string
			must.Succeed(t, json.Unmarshal([]byte(want["files.json"]), &files))
			node.ExpectFiles(files)
			// Only root can read a file whose mode shuts out its owner. Anyone else must be told so.
			if again := node.Apply(); os.Geteuid() == 0 || !strings.Contains(want["files.json"], `"00`) {
				check("apply-again", again)
			} else if said := statetest.Describe(again); again.Status != report.NodeFailed || !strings.Contains(said, "permission denied") {
				t.Fatalf("an unreadable file passed:\n%s", said)
			}
		})
	}
}

// probe is a tree, and Salt's answer to one call on it.
type probe struct {
	Call   string
	Files  map[string]string
	Answer json.RawMessage
}

func readProbes(t *testing.T) map[string]probe {
	data, err := os.ReadFile("../../internal/salt/testdata/salt.json")
	must.Succeed(t, err)
	var table struct{ States map[string]probe }
	must.Succeed(t, json.Unmarshal(data, &table))
	return table.States
}

func (p probe) node(t *testing.T) *statetest.Node {
	node := statetest.New(t, "")
	node.Job.SLS = []string{"m"}
	for path, text := range p.Files {
		node.Put(path, strings.ReplaceAll(text, "@D@", "$DIR"))
	}
	return node
}

func TestRequisitesAsSaltRunsThem(t *testing.T) {
	// Salt runs a state whatever its boolean guard says; we heed the guard.
	heldBack := []string{"onlyif_boolean", "unless_boolean"}
	ran := 0
	for name, probe := range readProbes(t) {
		var answers []struct {
			Key, File, Mode, Text string
			Result, Changed       bool
		}
		if probe.Call != "run" || json.Unmarshal(probe.Answer, &answers) != nil {
			continue // the compiler's cases
		}
		ran++
		t.Run(name, func(t *testing.T) {
			node := probe.node(t)
			result := node.Apply()
			var got, want []string
			for _, s := range result.States {
				succeeded := s.Status != report.Failed && s.Status != report.Blocked
				got = append(got, outcome(s.ID, succeeded, len(s.Changes) > 0))
			}
			files := map[string]string{}
			for _, answer := range answers {
				if answer.File != "" {
					// A file's template has tpldir here, and not in Salt.
					answer.Text = strings.Replace(answer.Text, " base False False", " base False True", 1)
					files[answer.File] = "0" + answer.Mode[2:] + " " + strings.ReplaceAll(answer.Text, "@D@", "$DIR")
					continue
				}
				id := strings.ReplaceAll(strings.Split(answer.Key, "_|-")[1], "@D@", node.Dir)
				runs := !slices.Contains(heldBack, id)
				want = append(want, outcome(id, answer.Result, answer.Changed && runs))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("got  %q\nwant %q\n%s", got, want, statetest.Describe(result))
			}
			node.ExpectFiles(files)
		})
	}
	if ran < 10 {
		t.Fatalf("only %d cases ran", ran)
	}
}

func TestADryRunAsSaltPredictsIt(t *testing.T) {
	probe := readProbes(t)["test-mode"]
	var answers []struct {
		Key, File string
		Changed   bool
	}
	must.Succeed(t, json.Unmarshal(probe.Answer, &answers))
	var want []string
	files := map[string]string{}
	for _, answer := range answers {
		if answer.File != "" {
			files[answer.File] = "0644 " // guards really run
			continue
		}
		// A pending change triggers onfail in Salt, and not here.
		id := strings.Split(answer.Key, "_|-")[1]
		want = append(want, outcome(id, true, answer.Changed && id != "of"))
	}
	node := probe.node(t)
	result := node.Run(t.Context(), true)
	var got []string
	for _, s := range result.States {
		got = append(got, outcome(s.ID, s.Status != report.Failed, len(s.Changes) > 0))
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q\n%s", got, want, statetest.Describe(result))
	}
	node.ExpectFiles(files)
}

func TestADottedRequisiteIsRefusedAsInSalt(t *testing.T) {
	readProbes(t)["dotted-requisite"].node(t).Refuses("test.nop")
}

func outcome(id string, succeeded, changed bool) string {
	return id + map[bool]string{false: " failed"}[succeeded] + map[bool]string{true: " changed"}[changed]
}
