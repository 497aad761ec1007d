package tree_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"kmaster/internal/salt/tree"
	"kmaster/test/treetest"
)

// layout makes files, each holding its own path, and links written as "name -> target", and moves into their folder.
func layout(t *testing.T, entries string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for entry := range strings.SplitSeq(entries, ", ") {
		name, target, isLink := strings.Cut(entry, " -> ")
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		switch {
		case isLink:
			err = errors.Join(err, os.Symlink(target, name))
		case strings.HasSuffix(name, ".fifo"):
			err = errors.Join(err, syscall.Mkfifo(name, 0o644))
		default:
			err = errors.Join(err, os.WriteFile(name, []byte(name), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// describe lists each part of a tree as path=content.
func describe(opts tree.Options) (string, error) {
	found, err := tree.Open(opts)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, set := range []tree.Files{found.States, found.Pillar} {
		files, err := set.Under("")
		if err != nil {
			return "", err
		}
		for _, listed := range files {
			file, err := set.File(listed.Path)
			if err != nil {
				return "", err
			}
			text, err := file.Text()
			if err != nil {
				return "", err
			}
			parts = append(parts, file.Path+"="+text)
		}
		parts = append(parts, "|")
	}
	for _, file := range []*tree.File{found.TopYAML, found.PillarData} {
		if file != nil {
			parts = append(parts, file.Origin)
		}
	}
	return strings.Join(parts, " "), nil
}

func TestOpen(t *testing.T) {
	const ours = "top.sls.yaml, states/a.sls, pillar/top.sls, README.md, f/a.sls, f/b.sls"
	states := func(dirs ...string) tree.Options { return tree.Options{States: dirs} }
	for _, c := range []struct {
		name, entries string
		opts          tree.Options
		want, problem string
	}{
		{name: "ours", entries: ours, want: "a.sls=states/a.sls | top.sls=pillar/top.sls | top.sls.yaml"},
		{name: "Salt checkout", entries: "x/salt/top.sls, x/pillar/p.sls", opts: tree.Options{Dir: "x"}, want: "top.sls=x/salt/top.sls | p.sls=x/pillar/p.sls |"},
		{name: "settings beside Salt's states", entries: "top.sls.yaml, salt/top.sls", want: "top.sls=salt/top.sls | | top.sls.yaml"},
		{name: "settings beside named states", entries: "srv/top.sls.yaml, srv/salt/top.sls", opts: states("srv/salt"), want: "top.sls=srv/salt/top.sls | | srv/top.sls.yaml"},
		{name: "settings next to top.sls", entries: "salt/top.sls.yaml, salt/top.sls", want: "top.sls=salt/top.sls top.sls.yaml=salt/top.sls.yaml | | salt/top.sls.yaml"},
		{name: "settings linked to top.sls", entries: "top.sls.yaml, salt/top.sls.yaml -> ../top.sls.yaml", want: "top.sls.yaml=top.sls.yaml | | top.sls.yaml"},
		{name: "settings of a formula", entries: "s/top.sls, f/top.sls.yaml", opts: states("f", "s"), want: "top.sls=s/top.sls top.sls.yaml=f/top.sls.yaml | |"},
		{name: "foreign states leave the tree out", entries: ours, opts: states("f"), want: "a.sls=f/a.sls b.sls=f/b.sls | |"},
		{name: "named tree with foreign states", entries: "t/top.sls.yaml, f/a", opts: tree.Options{Dir: "t", States: []string{"f"}}, want: "a=f/a | | t/top.sls.yaml"},
		{name: "own states and a formula", entries: ours, opts: states("states", "f"), want: "a.sls=states/a.sls b.sls=f/b.sls | top.sls=pillar/top.sls | top.sls.yaml"},
		{name: "pillar file among the states", entries: "a.sls, p.yaml", opts: tree.Options{States: []string{"."}, Pillar: []string{"p.yaml"}}, want: "a.sls=a.sls | | p.yaml"},
		{name: "pillar folder among the states", entries: "a.sls, p/top.sls", opts: tree.Options{States: []string{"."}, Pillar: []string{"p"}}, want: "a.sls=a.sls | top.sls=p/top.sls |"},
		{name: "droppings", entries: "states/.keep, states/.git/HEAD, states/a~, states/.a.swp, states/#a#, states/.#a -> x, states/gone -> x", want: ".keep=states/.keep | |"},
		{name: "link to a formula", entries: "f/n/init.sls, states/n -> ../f/n", want: "n/init.sls=f/n/init.sls | |"},
		{name: "link between roots", entries: "f/x, g/y -> ../f/x", opts: states("g", "f"), want: "x=f/x y=f/x | |"},

		{name: "no tree", entries: "README.md", problem: "kmaster init"},
		{name: "states as the tree", entries: "top.sls", problem: "name it with --states"},
		{name: "settings twice", entries: ours + ", states/top.sls, states/top.sls.yaml", problem: "both top.sls.yaml and states/top.sls.yaml"},
		{name: "two layouts", entries: "states/a, salt/a", problem: "both states and salt"},
		{name: "missing root", entries: ours, opts: states("nope"), problem: "--states: there is no folder nope"},
		{name: "two pillar folders among the states", entries: "a.sls, p/top.sls, q/b.sls", opts: tree.Options{States: []string{"."}, Pillar: []string{"p", "q"}}, want: "a.sls=a.sls | b.sls=q/b.sls top.sls=p/top.sls |"},
		{name: "a pillar file beside a folder", entries: "a.sls, p/top.sls, q.yaml", opts: tree.Options{States: []string{"."}, Pillar: []string{"p", "q.yaml"}}, problem: "one of several"},
		{name: "states in the pillar", entries: "s/a", opts: tree.Options{States: []string{"s"}, Pillar: []string{"."}}, problem: "inside the pillar"},
		{name: "link out", entries: "outside, t/states/a -> ../../outside", opts: tree.Options{Dir: "t"}, problem: "t/states/a is a link that leaves the tree"},
		{name: "root links out", entries: "outside/a, t/states -> ../outside", opts: tree.Options{Dir: "t"}, problem: "leaves the tree"},
		{name: "link into git", entries: ".git/config, states/a -> ../.git/config", problem: "leaves the tree"},
		{name: "link into the pillar", entries: "pillar/p.sls, states/a -> ../pillar/p.sls", problem: "link into the pillar"},
		{name: "link to the tree", entries: "pillar/p.sls, states/a -> ..", problem: "folder that contains it"},
		{name: "link loop", entries: "states/a -> b, states/b -> a", problem: "too many links"},
		{name: "pipe", entries: "states/a.fifo", problem: "states/a.fifo is not a regular file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			layout(t, c.entries)
			got, err := describe(c.opts)
			if c.problem != "" {
				treetest.WantError(t, err, c.problem)
			} else if got != c.want || err != nil {
				t.Errorf("got %q, %v\nwant %q", got, err, c.want)
			}
		})
	}
}

func TestFileStaysInItsRoot(t *testing.T) {
	layout(t, "top.sls.yaml, states/d/a, states/.git/x")
	found, err := tree.Open(tree.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../top.sls.yaml", "d/../../top.sls.yaml", "/d/a", "d", "", "d/a/b", ".git/x"} {
		if _, err := found.States.File(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("File(%q) gave %v", name, err)
		}
	}
}

func TestLimits(t *testing.T) {
	layout(t, "states/huge, states/large")
	if err := errors.Join(os.Truncate("states/huge", tree.MaxFileSize+1), os.Truncate("states/large", tree.MaxSourceSize+1)); err != nil {
		t.Fatal(err)
	}
	found, _ := tree.Open(tree.Options{})
	_, err := found.States.Under("")
	treetest.WantError(t, err, "states/huge", "2 GiB")
	large, _ := found.States.File("large")
	_, err = large.Read()
	treetest.WantError(t, err, "states/large", "16 MiB")
}

func TestEncodings(t *testing.T) {
	for data, want := range map[string]string{"\xff\xfea\x00": "f: the file is saved as UTF-16", "a\nb\xe9\n": "f:2: this line is not valid UTF-8"} {
		_, err := tree.UTF8("f", []byte(data))
		treetest.WantError(t, err, want)
	}
}

func TestUnderIsThePrefixFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const folder = `(a|a-b|a\.b|a0)`
		texts := map[string]string{}
		dir := rapid.StringMatching(folder).Draw(t, "dir")
		var want []string
		for _, name := range rapid.SliceOfDistinct(rapid.StringMatching("("+folder+"/){0,2}[xy]"), rapid.ID).Draw(t, "paths") {
			texts[name] = ""
			if strings.HasPrefix(name, dir+"/") {
				want = append(want, name)
			}
		}
		slices.Sort(want)
		all, _ := treetest.FromMap(texts).Under("")
		for _, set := range []tree.Files{treetest.FromMap(texts), tree.FromList(all)} {
			got, err := set.Under(dir + "/")
			if err != nil || !slices.EqualFunc(got, want, func(f tree.File, name string) bool { return f.Path == name }) {
				t.Fatalf("got %v, %v, want %v", got, err, want)
			}
		}
	})
}
