package kubernetes_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

// server stores what is applied to it. The lab has the tests against a real one.
type server struct {
	*httptest.Server
	sync.Mutex
	objects           map[string][]byte
	requests, writes  int
	notReady, noKinds int // answers to come
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	s.requests++
	body, _ := io.ReadAll(r.Body)
	var object map[string]any
	switch {
	case r.Header.Get("Authorization") != "Bearer letmein":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/readyz":
		s.notReady--
		if s.notReady >= 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	case r.URL.Path == "/api/v1" && s.noKinds > 0:
		s.noKinds--
		w.WriteHeader(http.StatusNotFound)
	case r.URL.Path == "/api/v1":
		fmt.Fprint(w, `{"resources": [{"name": "secrets/x", "kind": "Secret"}, {"name": "secrets", "kind": "Secret", "namespaced": true},
			{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`)
	case r.Method == http.MethodGet && s.objects[r.URL.Path] == nil:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		fmt.Fprintf(w, "%s", s.objects[r.URL.Path])
	case yaml.Unmarshal(body, &object) != nil || object["bad"] != nil:
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprintf(w, `{"message": %q}`, body)
	default:
		result, _ := json.Marshal(object)
		fmt.Fprintf(w, "%s", result)
		if r.URL.Query().Get("dryRun") != "All" {
			s.objects[r.URL.Path] = result
			s.writes++
		}
	}
}

func setUp(t *testing.T, manifest string) (*statetest.Node, *server) {
	s := &server{objects: map[string][]byte{}}
	s.Server = httptest.NewTLSServer(s)
	t.Cleanup(s.Close)
	n := statetest.New(t, "m:\n  kubernetes.applied: [{source: 'salt://m.yaml'}, {kubeconfig: $DIR/config}, {wait: 1}]")
	n.Put("m.yaml", manifest)
	n.Seed(map[string]string{"ca": "0600 " + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))})
	configure(n, s, "certificate-authority: ca", "token: letmein")
	return n, s
}

func configure(n *statetest.Node, s *server, cluster, user string) {
	n.Seed(map[string]string{"config": fmt.Sprintf(`0600 {current-context: c, contexts: [{name: c, context: {cluster: k, user: u, namespace: ns}}],
  clusters: [{name: k, cluster: {server: '%s', %s}}], users: [{name: u, user: {%s}}]}`, s.URL, cluster, user)})
}

const two = "\ufeff# two\r\n---\r\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, size: 1}\r\n--- # empty\r\n---\r\n" +
	"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2, b: same}}"

func TestOnlyWhatDiffersIsWritten(t *testing.T) {
	n, s := setUp(t, two)
	created := statetest.Describe(n.Converges())
	n.Put("m.yaml", strings.NewReplacer("hunter2", "hunter3", "size: 1", "size: 2").Replace(two))
	edited := statetest.Describe(n.Converges())
	for _, want := range []string{"--- ConfigMap ns/c\n", "-size: 1\n+size: 2\n", "-  a: (hidden)\n+  a: (hidden, changed)\n   b: (hidden)\n"} {
		if !strings.Contains(edited, want) {
			t.Errorf("%q is not in\n%s", want, edited)
		}
	}
	if both := created + edited; strings.Contains(both, "hunter") || strings.Contains(both, "aHVudGVy") {
		t.Errorf("a secret is in\n%s", both)
	}
	s.requests = 0
	n.Apply("ok m")
	if s.requests != 6 || s.writes != 4 {
		t.Errorf("%d requests for no change, and %d writes in all", s.requests, s.writes)
	}
}

func TestAnObjectThatHoldsASecretHasNoDiff(t *testing.T) {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, mode: 0644, on: yes, size: 9007199254740993, url: 'db://%s'}"
	n, s := setUp(t, fmt.Sprintf(manifest, "{{ pillar.password }}"))
	n.Put("main.sls", "m:\n  kubernetes.applied: [{source: 'salt://m.yaml'}, {template: jinja}, {kubeconfig: $DIR/config}]")
	n.Job.Pillar.Set("password", value.NewSecret("hunter2"))
	n.Converges()
	stored := string(s.objects["/api/v1/namespaces/ns/configmaps/c"])
	for _, want := range []string{`"mode":420`, `"true":true`, `"size":9007199254740993`, "db://hunter2"} {
		if !strings.Contains(stored, want) {
			t.Errorf("%s is not in %s", want, stored)
		}
	}

	n.Job.Pillar.Delete("password")
	n.Put("m.yaml", fmt.Sprintf(manifest, "open"))
	if shown := statetest.Describe(n.DryRun("changed m")) + statetest.Describe(n.Apply("changed m")); strings.Contains(shown, "hunter2") {
		t.Errorf("the old secret is in\n%s", shown)
	}
	n.Put("m.yaml", fmt.Sprintf(manifest, "other"))
	if shown := statetest.Describe(n.DryRun("changed m")); !strings.Contains(shown, "-url: db://open") {
		t.Errorf("without the secret, there is no diff in\n%s", shown)
	}
}

func TestOnlyAnApplyWaitsForTheServer(t *testing.T) {
	n, s := setUp(t, two)
	s.notReady, s.noKinds = 3, 3
	n.DryRun("unknown m")
	n.Apply("changed m")
	s.Close()
	n.DryRun("unknown m")
	if said := statetest.Describe(n.Apply("failed m")); !strings.Contains(said, "gave up after 1s") {
		t.Error(said)
	}
}

func TestABadManifestWritesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"kind: Secret":             "m.yaml:8: an object needs an apiVersion",
		"- hunter2":                "m.yaml:8: an object must be a mapping",
		"a: 1\nb: [hunter2\nc: }":  "invalid YAML",
		"a: 1\nb: *hunter2":        "m.yaml:9: invalid YAML",
		"{hunter2: 1, hunter2: 2}": "invalid YAML",
		"{apiVersion: v1, kind: Secret, metadata: {name: t}, stringData: {a: 1234}}": "stringData.a is not text",
		"{apiVersion: v1, kind: Secret, metadata: {name: t}, bad: hunter2}":          "m.yaml:8: Secret ns/t: refused with 422",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: t}, bad: visible}":       "visible",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: ns}}":      "also at line 3",
		"{apiVersion: a.b/v1, kind: Goose, metadata: {name: t}}":                     "Goose of a.b/v1: the API server does not serve",
	} {
		n, s := setUp(t, two+"\n---\n"+text)
		n.Refuses(want)
		if said := statetest.Describe(n.Apply()); s.writes > 0 || strings.Contains(said, "hunter") {
			t.Errorf("%d writes, and %s", s.writes, said)
		}
	}
}

func TestABadKubeconfigFailsAtOnce(t *testing.T) {
	n, s := setUp(t, two)
	for _, c := range []struct{ cluster, user, want string }{
		{"certificate-authority: ca", "token: wrong", "401 Unauthorized"},
		{"", "token: letmein", "unknown authority"},
		{"certificate-authority: lost", "token: letmein", "certificate-authority: "},
		{"insecure-skip-tls-verify: true", "token: letmein", "insecure-skip-tls-verify is not supported"},
		{"certificate-authority: ca", "exec: {command: x}", "exec is not supported"},
		{"certificate-authority: ca", "client-certificate: ca", "client-certificate and client-key"},
	} {
		configure(n, s, c.cluster, c.user)
		n.Refuses(c.want)
	}
}

func TestAStagedNodeOnlyReadsTheManifest(t *testing.T) {
	n, s := setUp(t, two)
	n.Job.Root = n.Dir
	n.Apply("skipped m")
	n.Put("m.yaml", "# nothing\n")
	n.Refuses("holds no object")
	if s.requests > 0 {
		t.Error("the server was asked")
	}
}
