//go:build lab

package lab

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/must"
)

// Release stands in for the Kubernetes download site.
type Release struct {
	Version   string
	Previous  string // of the minor version before
	Pillar    string // points the shipped tree at the site, and at Version
	Downloads atomic.Int32
}

// ServeKubernetes offers the programs of two minor versions to the lab's nodes.
func (l *Lab) ServeKubernetes(t testing.TB) *Release {
	t.Helper()
	r, site := new(Release), http.NewServeMux()
	var checksums []string
	for folder, version := range map[string]*string{"kube": &r.Version, "kube-previous": &r.Previous} {
		folder = filepath.Join(l.material, folder)
		*version = strings.TrimPrefix(mustRun(t, exec.Command(filepath.Join(folder, "kubelet"), "--version")), "Kubernetes v")
		prefix := "/v" + *version + "/bin/linux/" + runtime.GOARCH + "/"
		site.Handle(prefix, http.StripPrefix(prefix, http.FileServer(http.Dir(folder))))
		checksums = append(checksums, fmt.Sprintf("%s: {%s: {%s}}", *version, runtime.GOARCH, checksumsOf(t, folder)))
	}
	source := l.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Downloads.Add(1)
		site.ServeHTTP(w, request)
	}))
	r.Pillar = fmt.Sprintf("kubernetes: {source: %q, version: %s, sha256: {%s}}", source, r.Version, strings.Join(checksums, ", "))
	return r
}

func checksumsOf(t testing.TB, folder string) string {
	t.Helper()
	programs, err := filepath.Glob(filepath.Join(folder, "kube*"))
	must.Succeed(t, err)
	var entries []string
	for _, program := range programs {
		data, err := os.ReadFile(program)
		must.Succeed(t, err)
		entries = append(entries, fmt.Sprintf("%s: '%x'", filepath.Base(program), sha256.Sum256(data)))
	}
	return strings.Join(entries, ", ")
}
