//go:build lab

package packages

import (
	"regexp"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/lab/guide"
)

var (
	// heading is the first line of each of the tutorial's blocks.
	heading = regexp.MustCompile(`\A# on (\w+)(, until .*)?\n`)
	token   = regexp.MustCompile(`km1\.\S+`)
)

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
	for _, b := range guide.Blocks(t, docs+"tutorial.md") {
		head := heading.FindStringSubmatch(b.Script)
		if head == nil || machines[head[1]] == nil {
			t.Fatalf("this block names no machine:\n%s", b.Script)
		}
		b.Script = strings.ReplaceAll(b.Script, "PASTE-THE-TOKEN", clipboard)
		printed := b.Follow(t, machines[head[1]], head[2] != "")
		if found := token.FindString(printed); found != "" {
			clipboard = found
		}
		if strings.Contains(b.Script, "kmaster init") {
			addLabPillar(t, l, machines[head[1]])
		}
	}

	machines["cp1"].Run(t, guide.SameShell+`kmaster apply --exit-code; kubectl wait --for=condition=Ready --timeout=60s node cp1 w1`)
	prints(t, machines["cp1"], guide.SameShell+`kubectl get node w1 -o 'jsonpath={.status.capacity.pods}'`, "200")
}

// addLabPillar gives the new tree what only lab nodes need, in files that the tutorial does not touch.
func addLabPillar(t *testing.T, l *lab.Lab, node *lab.Node) {
	t.Helper()
	node.Run(t, guide.SameShell+`echo "$1" >pillar/lab.sls; echo "$2" >pillar/release.sls; printf '    - %s\n' lab release >>pillar/top.sls`,
		read(t, "../bundles/testdata/site.sls"), l.ServeKubernetes(t).Pillar)
}
