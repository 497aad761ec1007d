package server

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func (f *fixture) hits(limit string) float64 {
	return f.metric(`limit_hits_total{limit="` + limit + `"}`)
}

// hammer repeats a call until a limit takes effect, and returns how many got through first.
func (f *fixture) hammer(limit string, call func(ctx context.Context, i int)) (calls int) {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		for ctx.Err() == nil && f.hits(limit) == 0 {
			time.Sleep(50 * time.Millisecond)
		}
	})
	for ; ctx.Err() == nil; calls++ {
		call(ctx, calls)
	}
	watching.Wait()
	if f.ctx.Err() != nil {
		f.t.Fatalf("%d calls did not reach the limit on %s", calls, limit)
	}
	return calls
}

func (f *fixture) submitApply(target, pillar string) string {
	admin := f.client()
	revision := must.Get(admin.Upload(f.ctx, &tree.Tree{
		States: treetest.FromFS(fstest.MapFS{"app.sls": {Data: []byte("x: test.nop\n")}}, "states"),
		Pillar: treetest.FromFS(fstest.MapFS{"top.sls": {Data: []byte("base: {'*': [p]}")}, "p.sls": {Data: []byte(pillar)}}, "pillar"),
	}, client.Git{}))
	return must.Get(admin.Submit(f.ctx, client.Spec{Kind: client.Apply, Target: target, Revision: revision.ID, SLS: []string{"app"}, Wait: time.Minute})).ID
}

func hello(ctx context.Context, api pb.MinionServiceClient, grains []byte) (pb.MinionService_AttachClient, error) {
	stream, err := api.Attach(ctx)
	if err == nil {
		_ = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{Grains: grains}}}) // Recv has the reason
		_, err = stream.Recv()
	}
	return stream, err
}

func TestACallerWithoutACertificateCannotSendMuch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	enrol := func(size int) codes.Code {
		_, err := pb.NewEnrolmentServiceClient(f.dial()).Enrol(f.ctx, &pb.EnrolRequest{Node: "a", CertificateRequest: make([]byte, size)})
		return status.Code(err)
	}
	if small, large := enrol(100<<10), enrol(8<<20); small != codes.FailedPrecondition || large != codes.Unavailable || f.hits("message_size") != 1 {
		t.Errorf("a small request got %s and a large one %s", small, large)
	}
	_, err := f.minion("a").Report(f.ctx, &pb.ReportRequest{Result: &pb.Result{Detail: make([]byte, wire.MaxMessage)}})
	must.FailWith(t, err, "larger than max")
}

func TestIdleConnectionsKeepNobodyOutAndDoNotDelayAStop(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	node := f.enrol("a")
	for range 300 {
		defer must.Get(new(net.Dialer).DialContext(f.ctx, "tcp", f.Address())).Close()
	}
	f.hammer("handshakes", func(context.Context, int) { time.Sleep(time.Millisecond) })
	conn := f.dial(node)
	if err := conn.Ready(f.ctx, nil); err != nil {
		t.Fatal(err)
	}
	must.Get(hello(f.ctx, pb.NewMinionServiceClient(conn), nil))
	began := time.Now()
	if err := f.Close(); err != nil || time.Since(began) > 15*time.Second {
		t.Errorf("stopping took %s: %v", time.Since(began), err)
	}
}

func TestFailedEnrolmentsDoNotStarveAFleetAtTheSameAddress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const fleet = 40
	token := pki.NewToken("")
	must.Get(f.operator.CreateToken(f.ctx, &pb.CreateTokenRequest{
		Id: token.ID, SecretHash: pki.SecretHash(token.Secret), Grant: &pb.Grant{Uses: fleet}, Ttl: durationpb.New(time.Hour),
	}))
	bad := pb.NewEnrolmentServiceClient(f.dial())
	guess := func(ctx context.Context, _ int) {
		_, _ = bad.Enrol(ctx, &pb.EnrolRequest{Node: "x", TokenId: token.ID})
	}
	f.hammer("enrolment", guess)
	ctx, stop := context.WithCancel(f.ctx)
	var guessing, booting sync.WaitGroup
	guessing.Go(func() {
		for ctx.Err() == nil {
			guess(ctx, 0)
		}
	})
	for i := range fleet {
		booting.Go(func() { f.enrolWith(token, "n"+strconv.Itoa(i)) })
	}
	booting.Wait()
	stop()
	guessing.Wait()
	if failed := f.metric(`calls_total{code="FailedPrecondition",method="EnrolmentService/Enrol"}`); f.store.NodeCount() != fleet || failed > 100 {
		t.Errorf("%d nodes got in, beside %v guesses", f.store.NodeCount(), failed)
	}
}

func TestAMinionHasFewCallsAndConnections(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	greedy, other := f.enrol("greedy"), f.minion("other")
	api := pb.NewMinionServiceClient(f.dial(greedy))
	var first pb.MinionService_AttachClient
	for range 8 {
		first = must.Get(api.Attach(f.ctx))
	}
	_, err := api.Claim(f.ctx, &pb.ClaimRequest{})
	must.FailWith(t, err, "limit of 8 calls")
	if status.Code(err) != codes.Unavailable {
		t.Errorf("the code %s is not retried", status.Code(err))
	}
	must.Get(other.Claim(f.ctx, &pb.ClaimRequest{}))

	for range 4 {
		if err := f.dial(greedy).Ready(f.ctx, nil); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := first.Recv(); status.Code(err) != codes.Unavailable || f.hits("connections") == 0 {
		t.Errorf("the oldest connection ended with %v", err)
	}
	for _, err = api.Claim(f.ctx, &pb.ClaimRequest{}); status.Code(err) == codes.Unavailable; time.Sleep(10 * time.Millisecond) {
		_, err = api.Claim(f.ctx, &pb.ClaimRequest{})
	}
	if err != nil {
		t.Errorf("the calls of a closed connection still count: %v", err)
	}
}

func TestAMinionThatCausesWorkIsSlowedAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	other := f.minion("other")
	for _, c := range []struct {
		limit string
		burst int
		call  func(ctx context.Context, api pb.MinionServiceClient, job string, i int) error
	}{
		{"writes", 32, func(ctx context.Context, api pb.MinionServiceClient, _ string, i int) error {
			_, err := hello(ctx, api, must.Get(wire.EncodeGrains(value.NewDict("rack", strconv.Itoa(i)))))
			return err
		}},
		{"renders", 16, func(ctx context.Context, api pb.MinionServiceClient, job string, _ int) error {
			_, err := api.Claim(ctx, &pb.ClaimRequest{Job: job})
			return err
		}},
		{"signatures", 1000, func(ctx context.Context, api pb.MinionServiceClient, job string, _ int) error {
			_, err := api.Certify(ctx, &pb.CertifyRequest{Job: job})
			return err
		}},
		{"mine_queries", 200, func(ctx context.Context, api pb.MinionServiceClient, job string, _ int) error {
			_, err := api.QueryMine(ctx, &pb.QueryMineRequest{Job: job})
			return err
		}},
		{"bytes", 7, func(ctx context.Context, api pb.MinionServiceClient, _ string, _ int) error {
			_, err := api.Report(ctx, &pb.ReportRequest{Result: &pb.Result{Detail: make([]byte, 4<<20)}})
			return err
		}},
	} {
		api := f.minion(c.limit)
		job := f.submitApply(c.limit, "a: 1")
		must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job}))
		calls := f.hammer(c.limit, func(ctx context.Context, i int) {
			if err := c.call(ctx, api, job, i); status.Code(err) == codes.Unavailable || status.Code(err) == codes.ResourceExhausted {
				t.Errorf("%s: call %d failed: %v", c.limit, i, err)
			}
		})
		if calls < c.burst || calls > 2*c.burst+4 {
			t.Errorf("%s: %d calls got through, want about %d", c.limit, calls, c.burst)
		}
		before := f.hits(c.limit)
		for i := range 4 {
			if err := c.call(f.ctx, other, job, i); status.Code(err) == codes.Unavailable {
				t.Errorf("%s: another node was refused: %v", c.limit, err)
			}
		}
		// The greedy node's last call, or the bytes of it, may still be arriving.
		if c.limit != "bytes" && f.hits(c.limit) > before+1 {
			t.Errorf("%s: another node was held up", c.limit)
		}
	}
}

func TestHeartbeatsArePaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	stream, beat := must.Get(hello(f.ctx, f.minion("a"), nil)), &pb.Heartbeat{Job: pki.NewID()}
	for i := range 10_000 {
		if err := stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Heartbeat{Heartbeat: beat}}); err != nil {
			t.Fatal(err)
		}
		if i%500 == 0 && f.hits("messages") > 0 {
			return
		}
	}
	f.hammer("messages", func(context.Context, int) { time.Sleep(time.Millisecond) })
}

func TestJobsInQuickSuccessionMeetNoLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	conn, admin := f.dial(f.enrol("a")), f.client()
	api := pb.NewMinionServiceClient(conn)
	for range 40 {
		job := must.Get(admin.Submit(f.ctx, client.Spec{Kind: client.Exec, Target: "a", Argv: []string{"true"}, Wait: time.Minute})).ID
		must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job}))
		must.Get(healthpb.NewHealthClient(conn).Check(f.ctx, &healthpb.HealthCheckRequest{}))
		must.Get(api.Report(f.ctx, &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeOK})}))
	}
	if text := f.scrape("/metrics"); strings.Contains(text, "limit_hits_total") || f.metric(`jobs{status="succeeded"}`) != 40 {
		t.Error(text)
	}
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	api := f.minion("a")
	job := f.submitApply("a", "a: 1")
	catalog := f.catalog
	f.catalog = nil
	for range 10 { // more than a node's calls at once
		if _, err := api.Claim(f.ctx, &pb.ClaimRequest{Job: job}); status.Code(err) != codes.Internal {
			t.Fatalf("got %v", err)
		}
	}
	f.catalog = catalog
	if must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job})).Work == nil {
		t.Error("the job was lost")
	}
}

func TestAGrainStaysLiteralInThePillar(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	api := f.minion("a")
	const grain = `{{ 6 * 7 }}", admin: true, x: "{% include 'top.sls' %}`
	job := f.submitApply("a", "rack: {{ grains.rack | json }}")
	work := must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job, Grains: must.Get(wire.EncodeGrains(value.NewDict("rack", grain)))}))
	if pillar := must.Get(wire.DecodeDict(work.GetApply().GetPillar())); pillar.Len() != 1 || pillar.Get("rack") != grain {
		t.Errorf("the pillar is %s", value.Repr(pillar))
	}
}

func TestANodeWithManyCertificatesMeetsNoLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	node := f.join("m1", "master").begin(policies, false)
	for i := range 500 {
		must.Get(node.ask("api", "site"+strconv.Itoa(i/10)+".example.com"))
	}
	if hits := f.hits("signatures") + f.hits("writes"); hits > 0 {
		t.Errorf("the node was held up %v times", hits)
	}
}
