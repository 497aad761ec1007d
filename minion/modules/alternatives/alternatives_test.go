package alternatives_test

import (
	"os"
	"os/exec"
	"testing"

	"kmaster/test/statetest"
)

func TestAlternatives(t *testing.T) {
	program, err := exec.LookPath("update-alternatives")
	if err != nil {
		t.Fatal(err)
	}
	n := statetest.New(t, `a: {alternatives.install: [name: t, link: $DIR/t, path: $DIR/a, priority: 1]}
b: {alternatives.install: [name: t, link: $DIR/t, path: $DIR/b, priority: 2]}
best: {alternatives.set: [name: t, path: $DIR/b]}`)
	n.Seed(map[string]string{"a": "0755 ", "b": "0755 ", "c": "0755 ", "links": "0755/", "admin": "0755/"})
	n.Program("update-alternatives", "exec "+program+` --altdir $DIR/links --admindir $DIR/admin --log /dev/null "$@"`)
	n.DryRun("changed a", "changed b", "changed best")
	for _, step := range [][2]string{
		{"", "b"},
		{"c: {alternatives.install: [name: t, link: $DIR/t, path: $DIR/c, priority: 3]}", "b"},
		{"t: {alternatives.remove: [path: $DIR/c]}", "b"},
		{"t: {alternatives.set: [path: $DIR/a]}", "a"},
		{"t: {alternatives.auto: []}", "b"},
		{"t: {alternatives.remove: [path: $DIR/b]}\nleft: {alternatives.set: [name: t, path: $DIR/a]}", "a"},
	} {
		if step[0] != "" {
			n.Put("main.sls", step[0])
		}
		n.Converges()
		if got := n.Files()["links/t"]; got != n.Expand("-> $DIR/"+step[1]) {
			t.Fatalf("after %q the link is %s", step[0], got)
		}
	}
	n.Put("main.sls", "t: {alternatives.install: [link: $DIR/t, path: $DIR/a, priority: 1]}")
	for _, mend := range []func(){func() { n.Apply("changed t") }, func() { n.Seed(map[string]string{"t": "0755 x"}); n.Refuses("is not a link") }} {
		if err := os.Remove(n.Expand("$DIR/t")); err != nil {
			t.Fatal(err)
		}
		mend()
	}
	n.Put("main.sls", "t: {alternatives.set: [path: $DIR/b]}")
	n.Refuses("is not an alternative")
	n.Put("main.sls", "--all: {alternatives.auto: []}")
	n.Refuses("dash")
}
