//go:build lab

package packages

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

var (
	// heading is the first line of each of the tutorial's blocks.
	heading = regexp.MustCompile(`\A# on (\w+)(, until .*)?\n`)
	token   = regexp.MustCompile(`km1\.\S+`)
	// varying is a word that differs from run to run: an ID, a count, a time, an address. Names such as w1 do not.
	varying = regexp.MustCompile(`km1\.\S+|\b[0-9a-f]{7,}\b|\bv?\d[\w.:+-]*`)
)

// sameShell starts a block with the variables and the folder that the last one on its machine left.
const sameShell = `exec 2>&1; cd; [ ! -e /run/shell ] || . /run/shell; trap '{ export -p; echo "cd $PWD"; } >/run/shell' EXIT` + "\n"

func TestTutorial(t *testing.T) {
	l := lab.New(t)
	l.Dist(t, "dist", "FORMATS=deb")
	machines := map[string]*lab.Node{"cp1": boot(t, l, "cp1"), "w1": boot(t, l, "w1")}
	for _, node := range machines {
		node.Run(t, read(t, "../bundles/testdata/prepare.sh"))
		// Debian's installer gives a machine's own name a loopback address.
		node.Run(t, `cp /srv/share/dist/*.deb /root; printf '127.0.0.1 localhost\n127.0.1.1 %s\n' "$1" >/etc/hosts`, node.Name)
	}
	machines["w1"].Run(t, `echo "$1 cp1" >>/etc/hosts`, machines["cp1"].Address)

	var clipboard string
	for _, b := range blocksOf(t, "tutorial.md") {
		head := heading.FindStringSubmatch(b.script)
		if head == nil || machines[head[1]] == nil {
			t.Fatalf("this block names no machine:\n%s", b.script)
		}
		b.script = strings.ReplaceAll(b.script, "PASTE-THE-TOKEN", clipboard)
		printed := follow(t, machines[head[1]], b, head[2] != "")
		if found := token.FindString(printed); found != "" {
			clipboard = found
		}
		if strings.Contains(b.script, "kmaster init") {
			addLabPillar(t, l, machines[head[1]])
		}
	}

	machines["cp1"].Run(t, sameShell+`kmaster apply --exit-code; kubectl wait --for=condition=Ready --timeout=60s node cp1 w1`)
	prints(t, machines["cp1"], sameShell+`kubectl get node w1 -o 'jsonpath={.status.capacity.pods}'`, "200")
}

// follow runs a block, once or until it prints what the page shows.
func follow(t *testing.T, node *lab.Node, b block, repeat bool) (printed string) {
	t.Helper()
	try := func() (err error) {
		if printed, err = node.Try(sameShell + b.script); err != nil {
			return err
		}
		if line := firstMissing(b.output, printed); line != "" {
			return fmt.Errorf("%sdid not print %q, but:\n%s", b.script, line, printed)
		}
		return nil
	}
	if repeat {
		must.EventuallySucceed(t, "the output is as shown", try)
	} else if err := try(); err != nil {
		t.Fatal(err)
	}
	return printed
}

// firstMissing returns the first line of shown that is not among those printed, in order. A line of "..." stands for any.
func firstMissing(shown, printed string) string {
	shape := func(line string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(line, "#")), " ")
	}
	rest := strings.Split(printed, "\n")
	for line := range strings.Lines(shown) {
		if want := shape(line); want != "" && want != "..." {
			at := slices.IndexFunc(rest, func(got string) bool { return shape(got) == want })
			if at < 0 {
				return line
			}
			rest = rest[at+1:]
		}
	}
	return ""
}

// addLabPillar gives the new tree what only lab nodes need, in files that the tutorial does not touch.
func addLabPillar(t *testing.T, l *lab.Lab, node *lab.Node) {
	t.Helper()
	node.Run(t, sameShell+`echo "$1" >pillar/lab.sls; echo "$2" >pillar/release.sls; printf '    - %s\n' lab release >>pillar/top.sls`,
		read(t, "../bundles/testdata/site.sls"), l.ServeKubernetes(t, node).Pillar)
}
