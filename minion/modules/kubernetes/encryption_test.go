package kubernetes_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const record = "/kmaster/encrypt-secrets"

// secretStore stands for a cluster's etcd, an API server on it, and the master that has its key.
type secretStore struct {
	state.Authority
	*httptest.Server
	sync.Mutex
	stored   map[string]string
	versions []*pb.SymmetricVersion
	writes   string // the key with which the API server writes
	refuses  string // the name of a Secret
}

func newSecretStore(t *testing.T, stored map[string]string) *secretStore {
	s := &secretStore{stored: stored}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *secretStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	var asked struct {
		Key, Value []byte
		End        []byte `json:"range_end"`
		Limit      int
	}
	_ = json.NewDecoder(r.Body).Decode(&asked) // only etcd's requests have these
	name, isSecret := strings.CutPrefix(r.URL.Path, "/api/v1/namespaces/default/secrets/")
	var found []map[string][]byte
	switch {
	case isSecret && name == s.refuses:
		w.WriteHeader(http.StatusForbidden)
	case isSecret:
		s.stored["/registry/secrets/default/"+name] = "k8s:enc:secretbox:v1:" + s.writes + ":"
	case r.URL.Path == "/v3/kv/put":
		s.stored[string(asked.Key)] = string(asked.Value)
	case r.URL.Path == "/v3/kv/range":
		for _, key := range slices.Sorted(maps.Keys(s.stored)) {
			if (key == string(asked.Key) || key > string(asked.Key) && key < string(asked.End)) && len(found) < max(asked.Limit, 1) {
				found = append(found, map[string][]byte{"key": []byte(key), "value": []byte(s.stored[key])})
			}
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"kvs": found})
}

func (s *secretStore) Entitlements() pki.Entitlements {
	key := &pb.KeyEntitlement{Symmetric: true}
	for _, version := range s.versions {
		key.Versions = append(key.Versions, &pb.SymmetricVersion{Number: version.Number, Fingerprint: version.Fingerprint})
	}
	return pki.Entitlements{Entitlements: &pb.Entitlements{SharedKeys: map[string]*pb.KeyEntitlement{"k": key}}}
}

func (s *secretStore) FetchSymmetricKey(context.Context, string) ([]*pb.SymmetricVersion, error) {
	if s.versions == nil {
		s.addVersion()
	}
	return s.versions, nil
}

// addVersion adds one that only reads, unless it is the first.
func (s *secretStore) addVersion() {
	secret := pki.NewSymmetricKey()
	s.versions = append(s.versions, &pb.SymmetricVersion{Number: uint32(len(s.versions) + 1), Secret: secret, Fingerprint: pki.SymmetricFingerprint(secret)})
}

func (s *secretStore) node(t *testing.T) *statetest.Node {
	n := statetest.New(t, `
c: {kubernetes.encryption_config: [name: $DIR/c, key: k, drop_in: $DIR/d/e.conf, command: x $ARGS, wait: 0, etcd_servers: '`+s.URL+`']}`)
	n.Job.Authority = s
	return n
}

// calling returns a node that calls a function with another's file.
func (s *secretStore) calling(t *testing.T, on *statetest.Node, function, more string) *statetest.Node {
	n := statetest.New(t, fmt.Sprintf("f: {module.run: [kubernetes.%s: [config: %s/c%s]]}", function, on.Dir, more))
	api := httptest.NewTLSServer(s)
	t.Cleanup(api.Close)
	n.Seed(map[string]string{"config": fmt.Sprintf(`0600 {current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {token: t}}],
  clusters: [{name: c, cluster: {server: '%s', certificate-authority-data: %s}}]}`, api.URL, base64.StdEncoding.EncodeToString([]byte(pki.EncodeCertificate(api.Certificate().Raw))))})
	return n
}

// keysOf returns the key with which a node's API server would write, or "", and those with which it would read.
func keysOf(n *statetest.Node) (writer string, readers []string) {
	text, _ := os.ReadFile(n.Dir + "/c") // a node without the file has none
	for _, match := range regexp.MustCompile(`name: (\S+)`).FindAllSubmatch(text, -1) {
		readers = append(readers, string(match[1]))
	}
	if bytes.Contains(text, []byte("providers:\n      - secretbox:")) {
		writer = readers[0]
	}
	return writer, readers
}

func clearSecrets(count int) map[string]string {
	stored := map[string]string{}
	for i := range count {
		stored[fmt.Sprint("/registry/secrets/default/s", i)] = "k8s\x00"
	}
	return stored
}

func TestANewClusterEncryptsFromTheStart(t *testing.T) {
	s := newSecretStore(t, map[string]string{})
	first, later := s.node(t), s.node(t)
	shown := statetest.Describe(first.Converges())
	s.stored["/registry/namespaces/default"] = "k8s\x00"
	must.Equal(t, "the warnings of a node that joins", len(later.Converges().Warnings), 0)
	writer, _ := keysOf(later)
	must.Equal(t, "its key", writer, fmt.Sprintf("k-1-%x", s.versions[0].Fingerprint[:4]))
	must.Equal(t, "its files", fmt.Sprint(later.Files()), fmt.Sprint(first.Files()))
	must.Equal(t, "the report has the key", strings.Contains(shown, base64.StdEncoding.EncodeToString(s.versions[0].Secret)), false)
}

func TestNoAPIServerWritesWhatAnotherCannotRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3 {
		s := newSecretStore(t, clearSecrets(1))
		nodes := []*statetest.Node{s.node(t), s.node(t), s.node(t)}
		// applyAll goes one node at a time, and a new node joins at some point. It returns what the last has warned of.
		applyAll := func() (warnings string) {
			order := slices.Clone(nodes)
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			for _, n := range slices.Insert(order, random.IntN(len(order)+1), s.node(t)) {
				warnings = fmt.Sprint(n.Run(t.Context(), false).Warnings)
				if !slices.Contains(nodes, n) {
					nodes = append(nodes, n)
				}
				writer, _ := keysOf(n)
				for _, other := range nodes {
					if _, readers := keysOf(other); writer != "" && !slices.Contains(readers, writer) {
						t.Fatalf("one writes with %s, and another reads with %v", writer, readers)
					}
				}
			}
			return warnings
		}
		wantWriter := func(prefix string) {
			for _, n := range nodes {
				writer, _ := keysOf(n)
				must.Equal(t, "the key that writes", writer[:min(len(writer), 3)], prefix)
			}
		}
		for range 2 {
			must.Equal(t, "the apply warns", strings.Contains(applyAll(), "kubernetes.encrypt-secrets"), true)
			wantWriter("")
		}
		s.calling(t, nodes[0], "start_encrypting", "").Apply("changed f")
		must.Equal(t, "the apply still warns", strings.Contains(applyAll(), "in the clear"), true)
		s.addVersion()
		applyAll()
		wantWriter("k-1")
		slices.Reverse(s.versions)
		applyAll()
		wantWriter("k-2")
	}
}

func TestARewriteEndsOnlyWhenEtcdShowsTheKey(t *testing.T) {
	s := newSecretStore(t, clearSecrets(70))
	n := s.node(t)
	n.Converges()
	rewrite := s.calling(t, n, "rewrite_secrets", ", kubeconfig: $DIR/config")
	rewrite.Refuses("does not encrypt Secrets yet")
	s.calling(t, n, "start_encrypting", "").Apply("changed f")
	n.Converges()
	failsWith := func(text string) {
		t.Helper()
		if got := statetest.Describe(rewrite.Apply("failed f")); !strings.Contains(got, text) || s.stored[record] != "pending" {
			t.Errorf("the record is %q, and %q is not in %s", s.stored[record], text, got)
		}
	}
	s.writes = "other"
	failsWith("70 of 70 Secrets are not encrypted")
	s.writes, _ = keysOf(n)
	s.refuses = "s7"
	failsWith("default/s7: refused with 403")
	s.refuses = ""
	rewrite.Apply("changed f")
	must.Equal(t, "the warnings", len(n.Apply("ok c").Warnings), 0)
}

func TestAKeyThatTheMasterHasLostStays(t *testing.T) {
	s := newSecretStore(t, map[string]string{})
	s.addVersion()
	s.addVersion()
	slices.Reverse(s.versions)
	n := s.node(t)
	n.Converges()
	lost, _ := keysOf(n)
	s.stored["/registry/namespaces/default"], s.versions = "k8s\x00", s.versions[1:]
	must.Equal(t, "the apply warns", strings.Contains(fmt.Sprint(n.Converges().Warnings), "which the master does not have"), true)
	_, readers := keysOf(n)
	must.Equal(t, "the key still reads", slices.Contains(readers, lost), true)
	s.node(t).Refuses("are encrypted with \"" + lost)

	s.versions = nil
	s.addVersion()
	n.Refuses("has no version of the shared key k")
}

func TestEncryptionNeedsEtcdOnlyUntilItIsOn(t *testing.T) {
	s := newSecretStore(t, map[string]string{})
	n, foreign := s.node(t), s.node(t)
	n.Converges()
	s.Close()
	s.addVersion()
	n.Converges()
	s.node(t).DryRun("unknown c")
	s.node(t).Apply("failed c")
	foreign.Seed(map[string]string{"c": "0600 resources: [providers: [aescbc: {keys: [{name: mine, secret: AA==}]}]]"})
	foreign.Refuses("kmaster has not written it")
}

func TestATreeWithoutEncryptionLeavesTheKey(t *testing.T) {
	n := newSecretStore(t, map[string]string{}).node(t)
	n.Job.Prune = true
	n.Converges()
	files := n.Files()
	n.Put("main.sls", "other: test.nop")
	n.Apply("ok other")
	n.ExpectFiles(files)
}

func TestAnUndoShowsNoKey(t *testing.T) {
	s := newSecretStore(t, clearSecrets(1))
	n := statetest.Undoable(t, "c: {kubernetes.encryption_config: [name: $DIR/c, key: k, etcd_servers: '"+s.URL+"']}")
	n.Job.Authority = s
	n.Apply("changed c")
	shown := statetest.Describe(statetest.Undo(t, n, report.NodeRolledBack))
	must.Equal(t, "the report has the key", strings.Contains(shown, base64.StdEncoding.EncodeToString(s.versions[0].Secret)), false)
	n.ExpectFiles(map[string]string{})
}
