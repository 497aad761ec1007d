package pki_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/statetest"
	"kmaster/test/treetest"
)

const (
	day  = 24 * time.Hour
	site = `
/ca.crt: {pki.ca: [ca: site]}
/web.crt: {pki.certificate: [key: /web.key, policy: web]}
/shared.key: {pki.shared_key: [key: shared, public: /shared.pub]}
`
)

// master has a clock that a test can set, and counts the calls that would cross the network.
type master struct {
	ca       *pki.Authority
	shared   *ecdsa.PrivateKey
	now, due time.Time
	trusted  [][]byte // set during a rotation
	calls    int
	job      converge.Job
}

func newMaster(t *testing.T) *master {
	m := &master{ca: must.Get(pki.NewNamedAuthority("site")), shared: must.Get(pki.NewKey()), now: time.Now().Truncate(time.Second)}
	m.job = converge.Job{
		States: treetest.FromFS(fstest.MapFS{"site.sls": {Data: []byte(site)}}, "states"), SLS: []string{"site"},
		Root: t.TempDir(), DataDir: t.TempDir(), Authority: m,
	}
	return m
}

func (m *master) Entitlements() pki.Entitlements {
	trusted := map[string]*pb.TrustedVersions{}
	if m.trusted != nil {
		trusted["site"] = &pb.TrustedVersions{Versions: m.trusted}
	}
	return pki.Entitlements{Entitlements: &pb.Entitlements{
		TrustedCas: trusted,
		Now:        timestamppb.New(m.now), Cas: map[string][]byte{"site": m.ca.Certificate.Raw},
		Certificates: map[string]*pb.CertificateEntitlement{"web": {Ca: "site", Terms: &pb.Terms{CommonName: "web", Server: true, Life: durationpb.New(90 * day)}}},
		SharedKeys:   map[string]*pb.KeyEntitlement{"shared": {PublicKey: must.Get(x509.MarshalPKIXPublicKey(m.shared.Public()))}},
	}}
}

func (m *master) Certify(_ context.Context, policy string, key *ecdsa.PrivateKey, _ []string) (*x509.Certificate, error) {
	m.calls++
	return m.ca.Certify(m.Entitlements().Certificates[policy].Terms, key.Public(), m.now)
}

func (m *master) FetchCA(context.Context, string) ([]byte, error) {
	m.calls++
	return m.ca.Certificate.Raw, nil
}

func (m *master) FetchSharedKey(context.Context, string) (*ecdsa.PrivateKey, error) {
	m.calls++
	return m.shared, nil
}

func (m *master) path(name string) string { return filepath.Join(m.job.Root, name) }

// expect makes a dry run and an apply, and returns the certificate's comment.
func (m *master) expect(t *testing.T, calls int, want ...report.StateStatus) string {
	t.Helper()
	var node report.Node
	for _, mode := range []engine.Mode{engine.DryRun, engine.Apply} {
		m.job.Mode, m.calls = mode, 0
		outcome, dryRun := converge.Run(t.Context(), m.job), mode.IsDry()
		node, m.due = outcome.Node, outcome.Renewal
		same := slices.EqualFunc(node.States, want, func(got report.State, want report.StateStatus) bool { return got.Status == want })
		if !same || dryRun && m.calls > 0 || !dryRun && m.calls != calls {
			t.Fatalf("dry run %v: want %v and %d calls, got %d and\n%s", dryRun, want, calls, m.calls, statetest.Describe(node))
		}
	}
	return node.States[1].Comment
}

func TestACertificateIsRenewedWithAThirdOfItsLifeLeft(t *testing.T) {
	m := newMaster(t)
	m.expect(t, 2, "changed", "changed", "changed")
	key := string(must.Get(os.ReadFile(m.path("web.key"))))
	m.now = m.now.Add(60*day - time.Second)
	m.expect(t, 0, "ok", "ok", "ok")
	if m.now = m.now.Add(time.Second); !m.due.Equal(m.now) {
		t.Errorf("it falls due at %s, want %s", m.due, m.now)
	}
	m.expect(t, 1, "ok", "changed", "ok")
	if !m.due.Equal(m.now.Add(60*day)) || string(must.Get(os.ReadFile(m.path("web.key")))) != key {
		t.Errorf("the key was replaced, or the new certificate falls due at %s", m.due)
	}
}

func TestDamageIsMended(t *testing.T) {
	m := newMaster(t)
	m.expect(t, 2, "changed", "changed", "changed")

	must.Get(0, os.Chmod(m.path("web.key"), 0o644))
	m.expect(t, 0, "ok", "changed", "ok")
	if mode := must.Get(os.Stat(m.path("web.key"))).Mode(); mode != 0o600 {
		t.Errorf("the key has the mode %s", mode)
	}

	must.Get(0, os.Remove(m.path("web.key")))
	must.Get(0, os.WriteFile(m.path("shared.key"), []byte(must.Get(pki.EncodeKey(must.Get(pki.NewKey())))), 0o600))
	m.expect(t, 2, "ok", "changed", "changed")

	must.Get(0, os.WriteFile(m.path("web.crt"), []byte("cut short"), 0o644))
	m.expect(t, 1, "ok", "changed", "ok")
}

func TestAForeignKeyFileIsKept(t *testing.T) {
	m := newMaster(t)
	must.Get(0, os.WriteFile(m.path("web.key"), []byte("precious"), 0o600))
	comment := m.expect(t, 1, "changed", "failed", "changed")
	if !strings.Contains(comment, "move it away") || string(must.Get(os.ReadFile(m.path("web.key")))) != "precious" {
		t.Errorf("the file was replaced, or the comment is %q", comment)
	}
}

func TestWithNoMasterAllIsSkipped(t *testing.T) {
	m := newMaster(t)
	m.job.Authority = nil
	if comment := m.expect(t, 0, "skipped", "skipped", "skipped"); !strings.Contains(comment, "Needs a master") {
		t.Errorf("the comment is %q", comment)
	}
}

func (m *master) FetchSymmetricKey(context.Context, string) ([]*pb.SymmetricVersion, error) {
	return nil, errors.New("this master has no symmetric key")
}
