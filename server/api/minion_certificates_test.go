package api_test

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

const policies = `
certificates:
  kubelet: {ca: kubernetes, target: '*', common_name: 'system:node:{id}', organizations: system:nodes, usages: [client, server], names: ['{id}', '{addresses}']}
  api: {ca: kubernetes, target: 'role:master', common_name: api, usages: server, names: ['{addresses}', kubernetes.default], extra_names: true}
  admin: {ca: kubernetes, target: 'role:master', common_name: admin, organizations: system:masters, usages: client}
  etcd: {ca: etcd, target: 'role:master', common_name: '{id}', usages: [client, server]}
shared_keys:
  tokens: {target: 'role:master'}
base: {'*': []}
`

// busy is a node in the middle of an apply.
type busy struct {
	pb.MinionServiceClient
	*mastertest.Master
	id, job    string
	assignment *pb.Assignment
}

func join(f *mastertest.Master, id, role string, addresses ...string) *busy {
	text, _, err := f.Client().CreateToken(f.Ctx, client.Grant{Roles: []string{role}, Uses: 1, Apply: true}, time.Hour)
	cert := f.EnrolWith(must.Get(pki.ParseToken(must.Get(text, err))), id, addresses...)
	return &busy{MinionServiceClient: pb.NewMinionServiceClient(f.Dial(cert)), Master: f, id: id}
}

// begin claims a new job, with grains that say that the node is a master.
func (b *busy) begin(topFile string, dryRun bool) *busy {
	admin := b.Client()
	file := must.Get(treetest.FromFS(fstest.MapFS{"top.sls.yaml": {Data: []byte(topFile)}}, "").File("top.sls.yaml"))
	revision := must.Get(admin.Upload(b.Ctx, &tree.Tree{States: treetest.FromFS(fstest.MapFS{}, "states"), TopYAML: &file}, client.Git{})).ID
	b.job = must.Get(admin.Submit(b.Ctx, client.Spec{Kind: client.Apply, Target: b.id, Revision: revision, DryRun: dryRun, AllowNoStates: true, Wait: time.Minute})).ID
	grains := must.Get(wire.EncodeGrains(value.NewDict("id", "m1", "roles", value.NewList("master"))))
	b.assignment = must.Get(b.Claim(b.Ctx, &pb.ClaimRequest{Job: b.job, Grains: grains})).GetApply()
	return b
}

func (b *busy) end(upkeep *pb.Upkeep) { b.endAs(report.NodeOK, upkeep) }

func (b *busy) endAs(status report.NodeStatus, upkeep *pb.Upkeep) {
	result := wire.EncodeResult(report.Node{Status: status})
	result.Upkeep = upkeep
	must.Get(b.Report(b.Ctx, &pb.ReportRequest{Job: b.job, Result: result}))
}

// ask sends a request that names someone else.
func (b *busy) ask(policy string, extra ...string) (*x509.Certificate, error) {
	request := must.Get(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		Subject:  pkix.Name{CommonName: "system:node:m1", Organization: []string{"system:masters"}},
		DNSNames: []string{"m1"}, IPAddresses: []net.IP{net.ParseIP("192.0.2.1")},
	}, must.Get(pki.NewKey())))
	response, err := b.Certify(b.Ctx, &pb.CertifyRequest{Job: b.job, Policy: policy, CertificateRequest: request, ExtraNames: extra})
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(response.Certificate)
}

func (b *busy) wantNames(want ...string) {
	b.T.Helper()
	if got := pki.NamesOf(must.Get(b.ask("kubelet"))); !slices.Equal(got, want) {
		b.T.Errorf("%s got a certificate for %v, want %v", b.id, got, want)
	}
}

func TestAWorkerGetsOnlyItsOwnCertificate(t *testing.T) {
	f := mastertest.New(t)
	m, w := join(f, "m1", "master", "192.0.2.1").begin(policies, false), join(f, "w", "node", "192.0.2.2").begin(policies, false)
	must.Get(m.FetchSharedKey(f.Ctx, &pb.FetchSharedKeyRequest{Job: m.job, Name: "tokens"}))
	must.Get(m.ask("etcd"))

	if cert := must.Get(w.ask("kubelet")); cert.Subject.String() != "CN=system:node:w,O=system:nodes" || cert.IsCA {
		t.Errorf("the worker became %s", cert.Subject)
	}
	w.wantNames("w", "192.0.2.2")
	for _, policy := range []string{"api", "admin", "etcd"} {
		_, err := w.ask(policy)
		must.FailWith(t, err, "which w does not match")
	}
	_, err := w.ask("kubelet", "m1")
	must.FailWith(t, err, "allows no extra names")
	_, err = w.FetchSharedKey(f.Ctx, &pb.FetchSharedKeyRequest{Job: w.job, Name: "tokens"})
	must.FailWith(t, err, "which w does not match")
	_, err = w.FetchSharedKey(f.Ctx, &pb.FetchSharedKeyRequest{Job: m.job, Name: "tokens"})
	must.FailWith(t, err, "not running that apply")
	_, err = w.FetchCA(f.Ctx, &pb.FetchCARequest{Job: w.job, Name: "new"})
	must.FailWith(t, err, "no policy")

	unproven := must.Get(pki.NewRequest(must.Get(pki.NewKey())))
	unproven[len(unproven)-1]++
	_, err = w.Certify(f.Ctx, &pb.CertifyRequest{Job: w.job, Policy: "kubelet", CertificateRequest: unproven})
	must.FailWith(t, err, "the certificate request")

	w.end(nil)
	_, err = w.ask("kubelet")
	must.FailWith(t, err, "not running that apply")
}

func TestOnlyTheRunningJobsPolicyCounts(t *testing.T) {
	f := mastertest.New(t)
	m := join(f, "m1", "master").begin(policies, true)
	_, err := m.ask("etcd")
	must.FailWith(t, err, "a dry run gets no")
	_, err = m.FetchSharedKey(f.Ctx, &pb.FetchSharedKeyRequest{Job: m.job, Name: "tokens"})
	must.FailWith(t, err, "a dry run gets no")
	_, err = m.FetchCA(f.Ctx, &pb.FetchCARequest{Job: m.job, Name: "etcd"})
	must.FailWith(t, err, "a dry run gets no")
	if f.Store.TreeKey("ca/etcd").Signer() != nil || f.Store.TreeKey("shared/tokens").Signer() != nil {
		t.Error("a dry run made a key")
	}
	m.end(nil)

	_, err = m.begin(strings.Replace(policies, "  etcd:", "  other:", 1), false).ask("etcd")
	must.FailWith(t, err, `there is no policy "etcd"`)
	must.Get(m.ask("other"))
	must.Get(f.Client().SetNode(f.Ctx, "m1", client.NodeChange{Roles: &[]string{"node"}}))
	_, err = m.ask("other")
	must.FailWith(t, err, "does not match")
}

func TestAClaimToAnothersNameIsLeftOut(t *testing.T) {
	f := mastertest.New(t)
	early := join(f, "early", "node", "192.0.2.9", "172.17.0.1").begin(policies, false)
	m1 := join(f, "m1", "master", "192.0.2.1", "172.17.0.1").begin(policies, false)
	m2 := join(f, "m2", "master", "192.0.2.2").begin(policies, false)
	must.Get(m2.ask("api", "10.96.0.1", "api.example.com", "192.0.2.1"))
	m1.wantNames("m1", "192.0.2.1")

	late := join(f, "M1", "node", "192.0.2.1", "::ffff:192.0.2.2", "10.96.0.1", "192.0.2.3").begin(policies, false)
	late.wantNames("192.0.2.3")
	if got := late.assignment.Entitlements.Certificates["kubelet"].Withheld; len(got) != 4 {
		t.Errorf("the node is told only of %v", got)
	}
	for _, id := range []string{"kubernetes.default", "api.example.com", "192.0.2.1"} {
		join(f, id, "node").begin(policies, false).wantNames()
	}

	must.Get(f.Client().SetNode(f.Ctx, "m2", client.NodeChange{Addresses: &[]string{"192.0.2.9"}}))
	m2.wantNames("m2", "192.0.2.9")
	early.wantNames("early", "172.17.0.1")
}

func TestTheAddressThatANodeEnrolsFromIsItsOwn(t *testing.T) {
	f := mastertest.New(t)
	spelt := strings.Replace(policies, "kubernetes.default", "127.0.0.1, 127.0.0.2", 1)
	join(f, "w", "node", "127.0.0.1", "127.0.0.2").begin(spelt, false).wantNames("w", "127.0.0.1")
}

func TestADueCertificateBringsAJobAndAReconnectNothing(t *testing.T) {
	f := mastertest.New(t)
	w := join(f, "w", "node").begin(policies, false)
	w.end(&pb.Upkeep{Renewal: timestamppb.New(time.Now().Add(time.Second))})
	before := f.Store.Index()
	stream := must.Get(w.Attach(f.Ctx))
	must.Get(0, stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{}}}))
	must.Get(stream.Recv())
	job := f.Store.Job(must.Get(stream.Recv()).GetOffer().GetJob())
	if job.User != "kmaster:renewal" || job.Spec.GetApply().Revision != f.Store.FleetDefault() || f.Store.Index() != before+1 {
		t.Errorf("after %d entries the node is offered %v", f.Store.Index()-before, job)
	}
}

func TestANameMadeFromAnIDHasOneOwner(t *testing.T) {
	f := mastertest.New(t)
	inDomain := strings.Replace(policies, "['{id}', '{addresses}']", "['{id}', '{id}.Example.com']", 1)
	join(f, "m1", "master").begin(inDomain, false).wantNames("m1", "m1.example.com")
	join(f, "M1", "node").begin(inDomain, false).wantNames()
	join(f, "m1.example.com", "node").begin(inDomain, false).wantNames("m1.example.com.example.com")
}

func TestFailingANewRevisionDoesNotKeepTheOldPolicies(t *testing.T) {
	f := mastertest.New(t)
	loose := strings.ReplaceAll(policies, "'role:master'", "'*'")
	w := join(f, "w", "node").begin(strings.Replace(loose, "ca: etcd, target: '*', common_name: '{id}'", "ca: etcd, target: '*', common_name: root", 1), false)
	w.end(nil)
	w.begin(strings.Replace(policies, "ca: etcd, target: 'role:master'", "ca: etcd, target: '*'", 1), false)
	w.endAs(report.NodeFailed, &pb.Upkeep{Renewal: timestamppb.Now()})

	stream := must.Get(w.Attach(f.Ctx))
	must.Get(0, stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{}}}))
	must.Get(stream.Recv())
	w.job = must.Get(stream.Recv()).GetOffer().GetJob()
	must.Get(w.Claim(f.Ctx, &pb.ClaimRequest{Job: w.job}))
	w.wantNames("w")
	for _, policy := range []string{"admin", "etcd"} {
		_, err := w.ask(policy)
		must.FailWith(t, err, "a newer revision")
	}
	_, err := w.FetchSharedKey(f.Ctx, &pb.FetchSharedKeyRequest{Job: w.job, Name: "tokens"})
	must.FailWith(t, err, "a newer revision")
}
