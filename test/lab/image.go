//go:build lab

package lab

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"kmaster/test/must"
)

// Material returns the path of a file that setup.sh has made, such as kube/coredns.
func (l *Lab) Material(name string) string { return filepath.Join(l.material, name) }

// Image returns an archive for `ctr images import`, of an image that holds only a static program, as its entry point.
func Image(t testing.TB, name, program string) []byte {
	t.Helper()
	content, err := os.ReadFile(program)
	must.Succeed(t, err)
	entry := filepath.Base(program)
	layer := archive(t, map[string][]byte{entry: content})
	return archive(t, map[string][]byte{
		"layer.tar":     layer,
		"manifest.json": fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, name),
		"config.json": fmt.Appendf(nil, `{"architecture": %q, "os": "linux", "config": {"Entrypoint": [%q]}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`,
			runtime.GOARCH, "/"+entry, sha256.Sum256(layer)),
	})
}

func archive(t testing.TB, files map[string][]byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must.Succeed(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := writer.Write(files[name])
		must.Succeed(t, err)
	}
	must.Succeed(t, writer.Close())
	return packed.Bytes()
}
