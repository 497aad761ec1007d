//go:build lab

package bundles

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"kmaster/test/lab"
	"kmaster/test/must"
)

// The kinds of call that the probe makes.
const (
	requests = "request"
	lookUps  = "look-up"
	apiCalls = "API call"
)

// traffic counts what the callers of testdata/shop.yaml report.
type traffic struct {
	mu     sync.Mutex
	counts map[string]*tally
}

type tally struct {
	calls      int
	failures   []string
	last       time.Time
	longestGap time.Duration
}

func (tr *traffic) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	kind, failure := r.PostFormValue("kind"), r.PostFormValue("failure")
	tr.mu.Lock()
	defer tr.mu.Unlock()
	count := tr.counts[kind]
	count.calls++
	count.longestGap, count.last = max(count.longestGap, time.Since(count.last)), time.Now()
	if failure != "" {
		count.failures = append(count.failures, time.Now().Format("15:04:05.0 ")+failure)
	}
}

// take returns the counts since the last call.
func (tr *traffic) take() map[string]*tally {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	taken, now := tr.counts, time.Now()
	tr.counts = map[string]*tally{requests: {last: now}, lookUps: {last: now}, apiCalls: {last: now}}
	return taken
}

// await returns once the callers have made some more calls of each kind.
func (tr *traffic) await(t *testing.T) {
	t.Helper()
	calls := func() int {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return tr.counts[apiCalls].calls
	}
	before := calls()
	must.Eventually(t, "the callers call", func() bool { return calls() > before+8 })
}

// judge fails the test if a call of those kinds has failed since the last judgement, or if such calls paused for long.
func (tr *traffic) judge(t *testing.T, kinds ...string) {
	t.Helper()
	tr.await(t)
	counts := tr.take()
	for _, kind := range kinds {
		count := counts[kind]
		t.Logf("%d of %d %ss failed; the longest pause was %s", len(count.failures), count.calls, kind, count.longestGap.Round(100*time.Millisecond))
		if len(count.failures) > 0 {
			t.Errorf("the first %ss that failed:\n%s", kind, strings.Join(count.failures[:min(len(count.failures), 8)], "\n"))
		}
		if count.calls == 0 || count.longestGap > 20*time.Second {
			t.Errorf("the flow of %ss was not steady", kind)
		}
	}
}

// serveImages has each node load the probe, CoreDNS and the pause image before its kubelet starts.
func (c *cluster) serveImages(t *testing.T) {
	t.Helper()
	probe := filepath.Join(t.TempDir(), "probe")
	build := exec.Command("go", "build", "-tags", "lab", "-o", probe, "./probe")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the probe: %v\n%s", err, said)
	}
	pause, err := os.ReadFile(c.lab.Material("images/pause.tar"))
	must.Succeed(t, err)
	var archives []string
	for name, archive := range map[string][]byte{
		"pause": pause, "probe": lab.Image(t, "localhost/probe:1", probe), "coredns": lab.Image(t, "localhost/coredns:1", c.lab.Material("kube/coredns")),
	} {
		source := c.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(archive))
		}))
		archives = append(archives, fmt.Sprintf("%s: {source: %q, sha256: '%x'}", name, source+"/image.tar", sha256.Sum256(archive)))
	}
	c.addPillar(t, "images", fmt.Sprintf("image_archives: {master: {%s}, node: {%[1]s}}\ncoredns: {image: 'localhost/coredns:1'}\ndns_autoscaler: {enabled: false}",
		strings.Join(archives, ", ")))
}

// startTraffic deploys testdata/shop.yaml, and returns once two callers are at work.
func (c *cluster) startTraffic(t *testing.T) *traffic {
	t.Helper()
	tr := new(traffic)
	tr.take()
	c.kubectl(t, `apply -f - <<<"$1"`, strings.ReplaceAll(testdata(t, "shop.yaml"), "REPORT_URL", c.lab.Serve(t, tr)))
	c.kubectl(t, `-n kube-system rollout status --timeout 2m deployment coredns`)
	c.kubectl(t, `-n shop rollout status --timeout 2m deployment web`)
	c.kubectl(t, `-n shop scale --replicas 2 deployment caller`)
	c.kubectl(t, `-n shop rollout status --timeout 2m deployment caller`)
	tr.await(t)
	tr.take()
	return tr
}
