package kubernetes_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const configMaps = "/api/v1/namespaces/ns/configmaps/"

// guardedServer lets its token's user do nothing until the ConfigMap `rights` exists, and any client certificate everything.
func guardedServer(t *testing.T, sls string) (*statetest.Node, *server) {
	s := &server{objects: map[string][]byte{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer letmein")
		s.Lock()
		refused := strings.HasPrefix(r.URL.Path, configMaps) && s.objects[configMaps+"rights"] == nil && len(r.TLS.PeerCertificates) == 0
		if !refused && r.Method == http.MethodDelete {
			delete(s.objects, r.URL.Path)
		}
		s.Unlock()
		if refused {
			w.WriteHeader(http.StatusForbidden)
		} else if r.Method != http.MethodDelete {
			s.ServeHTTP(w, r)
		}
	}))
	s.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12}
	s.StartTLS()
	t.Cleanup(s.Close)
	n := statetest.New(t, sls)
	n.Seed(map[string]string{"ca": "0600 " + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))})
	configure(n, s, "certificate-authority: ca", "token: letmein")
	return n, s
}

// certifier has the one policy `brief`.
type certifier struct {
	state.Authority
	issued int
}

func (*certifier) Entitlements() pki.Entitlements {
	return pki.Entitlements{Entitlements: &pb.Entitlements{Certificates: map[string]*pb.CertificateEntitlement{"brief": {}}}}
}

func (c *certifier) Certify(_ context.Context, _ string, key *ecdsa.PrivateKey, _ []string) (*x509.Certificate, error) {
	c.issued++
	terms := &pb.Terms{CommonName: "brief", Client: true, Life: durationpb.New(time.Minute)}
	return must.Get(pki.NewNamedAuthority("test")).Certify(terms, key.Public(), time.Now())
}

func TestACertificateIsAskedForOnlyWhileTheUserLacksItsRights(t *testing.T) {
	const sls = `a: {kubernetes.authorized: [kubeconfig: $DIR/config, policy: brief, contents: '{apiVersion: v1, kind: ConfigMap, metadata: {name: rights}, size: 1}']}`
	n, _ := guardedServer(t, sls)
	n.Refuses("only an apply from a master")
	master := &certifier{}
	n.Job.Authority = master
	n.Converges()
	n.Put("main.sls", strings.NewReplacer("size: 1", "size: 2", "$DIR", n.Dir).Replace(sls))
	n.Converges()
	must.Equal(t, "certificates", master.issued, 1)
	must.Equal(t, "files", len(n.Files()), 2)
}

func TestAnObjectThatWasCreatedAfterItsTimeStays(t *testing.T) {
	n, s := guardedServer(t, `
one: {kubernetes.absent: [kubeconfig: $DIR/config, kind: ConfigMap]}
none: {kubernetes.absent: [kubeconfig: $DIR/config, kind: ConfigMap, objects: {}]}
some:
  kubernetes.absent:
    - kubeconfig: $DIR/config
    - kind: ConfigMap
    - objects: {old: '2030-01-01T00:00:00Z', new: '2029-12-31T23:59:59Z', any: null, missing: null}`)
	for _, name := range []string{"rights", "one", "none", "old", "new", "any"} {
		s.objects[configMaps+name] = fmt.Appendf(nil, `{"metadata": {"uid": %q, "creationTimestamp": "2030-01-01T00:00:00Z"}}`, name)
	}
	n.Converges()
	if len(s.objects) != 3 || s.objects[configMaps+"new"] == nil || s.objects[configMaps+"none"] == nil {
		t.Errorf("left: %q", s.objects)
	}
	for arguments, want := range map[string]string{
		"objects: {'': null}": "is not the name", "objects: {a: soon}": "is not a time", "api_version: ../v1": "is not an API version",
	} {
		statetest.New(t, "x: {kubernetes.absent: [kind: Node, "+arguments+"]}").Refuses(want)
	}
}
