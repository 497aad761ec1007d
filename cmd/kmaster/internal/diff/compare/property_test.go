package compare_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/tree"
	"kmaster/internal/ui/cli"
	"kmaster/minion/converge"
	"kmaster/test/must"
)

// model is a tree of file states on a few paths, so that they often meet.
type model struct {
	states []string
	files  map[string]string
}

func pick(random *rand.Rand, options ...string) string { return options[random.IntN(len(options))] }

func randomState(random *rand.Rand) string {
	file, word := pick(random, "/a", "/b", "/d/c", "/d/e/f", "/r/x"), pick(random, "one", "two", "three")
	managed := "file.managed: [name: " + file + ", makedirs: true, " + pick(random, "", "", "mode: 600, ", "mode: 755, ", "replace: false, ")
	return pick(random,
		managed+"contents: "+word+"]",
		managed+"contents_pillar: word]",
		managed+"source: 'salt://"+pick(random, "s", "t")+"', template: jinja, context: {n: "+word+"}]",
		"file.serialize: [name: /j, serializer: json, dataset: {k: "+word+"}]",
		"file.append: [name: "+file+", makedirs: true, text: "+word+"]",
		"file.replace: [name: "+file+", pattern: one, repl: "+word+", ignore_if_missing: true, backup: false]",
		"file.symlink: [name: /l, target: "+file+"]",
		"file.absent: [name: "+pick(random, file, "/d", "/l", "/r")+"]",
		"file.directory: [name: /d, mode: "+pick(random, "700", "755")+"]",
		"file.recurse: [name: /r, source: 'salt://r'"+pick(random, "", ", clean: true", ", file_mode: 640")+"]",
	)
}

func (m model) edited(random *rand.Rand, edits int) model {
	m = model{slices.Clone(m.states), maps.Clone(m.files)}
	for range edits {
		at, word := random.IntN(len(m.states)), pick(random, "one", "two", "three")
		id, _, _ := strings.Cut(m.states[at], ":")
		switch random.IntN(8) {
		case 0:
			m.states[at] = id + ": {" + randomState(random) + "}"
		case 1, 2:
			m.states = slices.Insert(m.states, at, fmt.Sprintf("s%d: {%s}", random.Uint64(), randomState(random)))
		case 3:
			m.states[0], m.states[at] = m.states[at], m.states[0]
		case 4:
			if len(m.states) > 1 {
				m.states = slices.Delete(m.states, at, at+1)
			}
		case 5:
			m.files["pillar/p.sls"] = "word: " + pick(random, "", "!secret ") + word + "-p"
		case 6:
			m.files["states/"+pick(random, "s", "t", "r/x", "r/y", "r/z/w")] = word + pick(random, "", " {{ n }}", " {{ pillar.word }}")
		case 7:
			delete(m.files, "states/r/"+pick(random, "y", "z/w"))
		}
	}
	return m
}

func (m model) write(t *testing.T) string {
	archive := "-- top.sls.yaml --\nbase: {'*': [main]}\n-- pillar/top.sls --\nbase: {'*': [p]}\n" + difftest.MainSLS + strings.Join(m.states, "\n") + "\n"
	for name, text := range m.files {
		archive += "-- " + name + " --\n" + text + "\n"
	}
	return difftest.Write(t, t.TempDir(), archive)
}

// apply stages a tree in root for real. It returns the files and links there, or nil if a state failed.
func apply(t *testing.T, dir, root string) map[string]string {
	opened, err := tree.Open(tree.Options{Dir: dir})
	must.Succeed(t, err)
	selected, err := offline.Compiler{Tree: opened}.Select(t.Context(), offline.Profile{}, nil)
	must.Succeed(t, err)
	node := selected.Renderer.Node()
	job := converge.Job{States: opened.States, SLS: selected.SLS, Grains: node.Grains, Pillar: node.Pillar, Root: root, DataDir: t.TempDir()}
	if converge.Run(t.Context(), job).Status == report.NodeFailed {
		return nil
	}
	found := map[string]string{}
	must.Succeed(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		content, err := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		}
		found[strings.TrimPrefix(path, root)] = info.Mode().String() + content
		return err
	}))
	return found
}

func TestDiffNamesExactlyTheFilesThatAnApplyChanges(t *testing.T) {
	const rounds = 100
	start := model{[]string{"first: test.nop"}, map[string]string{
		"pillar/p.sls": "word: pw", "states/s": "{{ n }}", "states/t": "{{ pillar.word }}", "states/r/x": "x", "states/r/y": "y",
	}}
	random, changed := rand.New(rand.NewPCG(4, 2)), 0
	for range rounds {
		a := start.edited(random, 20)
		b := a.edited(random, 1+random.IntN(5))
		base, head, root := a.write(t), b.write(t), t.TempDir()
		before := apply(t, base, root)
		if before == nil || !maps.Equal(before, apply(t, base, root)) {
			continue // no node is ever at such a tree: it fails, or changes on every run
		}
		after := apply(t, head, root)
		if after == nil {
			continue
		}
		want := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
		want = slices.DeleteFunc(want, func(path string) bool { return before[path] == after[path] })
		slices.Sort(want)
		want = slices.Compact(want)
		var got []string
		r := difftest.Run(t, base, head, "-o", "json").Expect(cli.OK)
		for _, change := range r.Report().Changes {
			got = append(got, change.Files...)
			for _, path := range change.Files {
				if !strings.Contains(change.Diff, " "+path+"\n") {
					t.Errorf("no diff of %s in:\n%s", path, change.Diff)
				}
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("diff names %v, and the apply changed %v\nBASE %q\nHEAD %q\n%s", got, want, a, b, r.Stdout)
		}
		changed += min(len(want), 1)
	}
	t.Logf("%d of %d rounds changed files", changed, rounds)
	if changed < rounds/4 {
		t.Error("too few rounds changed any file")
	}
}
