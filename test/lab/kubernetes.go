//go:build lab

package lab

import (
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

// Release stands in for the Kubernetes download site.
type Release struct {
	Version   string
	Pillar    string // points the shipped tree at it
	Downloads atomic.Int32
}

// ServeKubernetes offers the programs of /srv/kube to the lab's nodes. It asks one of them what they are.
func (l *Lab) ServeKubernetes(t testing.TB, node *Node) *Release {
	t.Helper()
	r := &Release{Version: strings.TrimPrefix(node.Run(t, `/srv/kube/kubelet --version`), "Kubernetes v")}
	files := http.StripPrefix("/v"+r.Version+"/bin/linux/"+runtime.GOARCH, http.FileServer(http.Dir(filepath.Join(l.material, "kube"))))
	source := l.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Downloads.Add(1)
		files.ServeHTTP(w, request)
	}))
	checksums := node.Run(t, `cd /srv/kube; sha256sum kube* | while read -r sum name; do printf "$name: '$sum', "; done`)
	r.Pillar = fmt.Sprintf("kubernetes: {source: %q, version: %s, sha256: {%[2]s: {%s: {%s}}}}", source, r.Version, runtime.GOARCH, checksums)
	return r
}
