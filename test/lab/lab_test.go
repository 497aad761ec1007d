//go:build lab

package lab

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"kmaster/test/must"
)

func TestLabsAreSeparateAndLeaveNothingBehind(t *testing.T) {
	var labs []*Lab
	t.Run("two at once", func(t *testing.T) {
		labs = []*Lab{New(t), New(t)}
		var nodes []*Node
		for _, l := range labs {
			node := l.Boot(t, "twin")
			node.WriteFile(t, "/etc/twin/lab", l.name, 0o600)
			must.Succeed(t, os.WriteFile(filepath.Join(l.Share, "name"), []byte(l.name), 0o644))
			nodes = append(nodes, node)
		}
		nodes[0].PowerOff(t)
		nodes[0].PowerOn(t)
		for i, l := range labs {
			url := l.Serve(t, http.FileServer(http.Dir(l.Share)))
			for _, script := range []string{`cat /etc/twin/lab`, `cat /srv/share/name`, `curl -fsS "$1/name"`} {
				if got := nodes[i].Run(t, script, url); got != l.name {
					t.Errorf("%s printed %q in lab %s", script, got, l.name)
				}
			}
		}
	})
	for _, l := range labs {
		for _, path := range []string{filepath.Dir(l.Share), "/run/netns/" + l.name, "/run/netns/" + l.name + ".twin"} {
			if _, err := os.Stat(path); err == nil {
				t.Errorf("%s was left behind", path)
			}
		}
	}
}
