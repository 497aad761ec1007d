//go:build lab

package bundles

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"kmaster/internal/api/report"
)

// registry serves one image, of one empty layer, under every name.
func registry() http.Handler {
	const mediaType = "application/vnd.oci.image."
	digest := func(blob string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob))) }
	describe := func(kind, blob string) string {
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType+kind, digest(blob), len(blob))
	}
	layer := strings.Repeat("\x00", 1024)
	config := fmt.Sprintf(`{"os":"linux","architecture":%q,"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(layer))
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":%s,"layers":[%s]}`, describe("config.v1+json", config), describe("layer.v1.tar", layer))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		blob := manifest
		for _, other := range []string{layer, config} {
			if strings.HasSuffix(r.URL.Path, digest(other)) {
				blob = other
			}
		}
		w.Header().Set("Content-Type", mediaType+"manifest.v1+json")
		w.Header().Set("Content-Length", strconv.Itoa(len(blob)))
		w.Header().Set("Docker-Content-Digest", digest(blob))
		fmt.Fprint(w, blob)
	})
}

func (b *bench) images(t *testing.T) {
	b.sets = append(b.sets,
		"image_archives:master:pause:source=/srv/images/pause.tar", "image_archives:node:web:source=/srv/images/web.tar",
		"registry_proxy:mirrors:registry.invalid=['"+b.lab.Serve(t, registry())+"']", "image_puller:images=['registry.invalid/empty:1']")
	bundles := []string{"kube-master-addons", "kube-node-unpacker", "kube-registry-proxy", "e2e-image-puller"}
	b.expect(t, report.NodeChanged, append(bundles, "--dry-run")...)
	b.expect(t, report.NodeChanged, bundles...)
	b.expect(t, report.NodeOK, bundles...)
	const list = `ctr -n k8s.io images list -q %s | grep -v ^sha256: | xargs`
	prints(t, b.Node, fmt.Sprintf(list, ""), "localhost/pause:1 localhost/web:1 registry.invalid/empty:1")
	prints(t, b.Node, fmt.Sprintf(list, `'labels."io.cri-containerd.pinned"==pinned'`), "localhost/pause:1 localhost/web:1")
}
