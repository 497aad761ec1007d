package api_test

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func hits(f *mastertest.Master, limit string) float64 {
	return f.Metric(`limit_hits_total{limit="` + limit + `"}`)
}

// hammer repeats a call until a limit takes effect, and returns how many got through first.
func hammer(f *mastertest.Master, limit string, call func(ctx context.Context, i int)) (calls int) {
	f.T.Helper()
	ctx, cancel := context.WithCancel(f.Ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		for ctx.Err() == nil && hits(f, limit) == 0 {
			time.Sleep(50 * time.Millisecond)
		}
	})
	for ; ctx.Err() == nil; calls++ {
		call(ctx, calls)
	}
	watching.Wait()
	if f.Ctx.Err() != nil {
		f.T.Fatalf("%d calls did not reach the limit on %s", calls, limit)
	}
	return calls
}

func TestACallerWithoutACertificateCannotSendMuch(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	enrol := func(size int) codes.Code {
		_, err := pb.NewEnrolmentServiceClient(f.Dial()).Enrol(f.Ctx, &pb.EnrolRequest{Node: "a", CertificateRequest: make([]byte, size)})
		return status.Code(err)
	}
	if small, large := enrol(100<<10), enrol(8<<20); small != codes.FailedPrecondition || large != codes.Unavailable || hits(f, "message_size") != 1 {
		t.Errorf("a small request got %s and a large one %s", small, large)
	}
	_, err := f.Minion("a").Report(f.Ctx, &pb.ReportRequest{Result: &pb.Result{Detail: make([]byte, wire.MaxMessage)}})
	must.FailWith(t, err, "larger than max")
}

func TestIdleConnectionsKeepNobodyOutAndDoNotDelayAStop(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	node := f.Enrol("a")
	for range 300 {
		defer must.Get(new(net.Dialer).DialContext(f.Ctx, "tcp", f.Address())).Close()
	}
	hammer(f, "handshakes", func(context.Context, int) { time.Sleep(time.Millisecond) })
	conn := f.Dial(node)
	if err := conn.Ready(f.Ctx, nil); err != nil {
		t.Fatal(err)
	}
	must.Get(mastertest.Hello(f.Ctx, pb.NewMinionServiceClient(conn), nil))
	began := time.Now()
	if err := f.Close(); err != nil || time.Since(began) > 15*time.Second {
		t.Errorf("stopping took %s: %v", time.Since(began), err)
	}
}

func TestFailedEnrolmentsDoNotStarveAFleetAtTheSameAddress(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	const fleet = 40
	token := pki.NewToken("")
	must.Get(f.Operator.CreateToken(f.Ctx, &pb.CreateTokenRequest{
		Id: token.ID, SecretHash: pki.SecretHash(token.Secret), Grant: &pb.Grant{Uses: fleet}, Ttl: durationpb.New(time.Hour),
	}))
	bad := pb.NewEnrolmentServiceClient(f.Dial())
	guess := func(ctx context.Context, _ int) {
		_, _ = bad.Enrol(ctx, &pb.EnrolRequest{Node: "x", TokenId: token.ID})
	}
	hammer(f, "enrolment", guess)
	ctx, stop := context.WithCancel(f.Ctx)
	var guessing, booting sync.WaitGroup
	guessing.Go(func() {
		for ctx.Err() == nil {
			guess(ctx, 0)
		}
	})
	for i := range fleet {
		booting.Go(func() { f.EnrolWith(token, "n"+strconv.Itoa(i)) })
	}
	booting.Wait()
	stop()
	guessing.Wait()
	if failed := f.Metric(`calls_total{code="FailedPrecondition",method="EnrolmentService/Enrol"}`); f.Store.NodeCount() != fleet || failed > 100 {
		t.Errorf("%d nodes got in, beside %v guesses", f.Store.NodeCount(), failed)
	}
}

func TestAMinionHasFewCallsAndConnections(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	greedy, other := f.Enrol("greedy"), f.Minion("other")
	api := pb.NewMinionServiceClient(f.Dial(greedy))
	var first pb.MinionService_AttachClient
	for range 8 {
		first = must.Get(api.Attach(f.Ctx))
	}
	_, err := api.Claim(f.Ctx, &pb.ClaimRequest{})
	must.FailWith(t, err, "limit of 8 calls")
	if status.Code(err) != codes.Unavailable {
		t.Errorf("the code %s is not retried", status.Code(err))
	}
	must.Get(other.Claim(f.Ctx, &pb.ClaimRequest{}))

	for range 4 {
		if err := f.Dial(greedy).Ready(f.Ctx, nil); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := first.Recv(); status.Code(err) != codes.Unavailable || hits(f, "connections") == 0 {
		t.Errorf("the oldest connection ended with %v", err)
	}
	for _, err = api.Claim(f.Ctx, &pb.ClaimRequest{}); status.Code(err) == codes.Unavailable; time.Sleep(10 * time.Millisecond) {
		_, err = api.Claim(f.Ctx, &pb.ClaimRequest{})
	}
	if err != nil {
		t.Errorf("the calls of a closed connection still count: %v", err)
	}
}

func TestAMinionThatCausesWorkIsSlowedAlone(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	other := f.Minion("other")
	for _, c := range []struct {
		limit string
		burst int
		call  func(ctx context.Context, api pb.MinionServiceClient, job string, i int) error
	}{
		{"writes", 32, func(ctx context.Context, api pb.MinionServiceClient, _ string, i int) error {
			_, err := mastertest.Hello(ctx, api, must.Get(wire.EncodeGrains(value.NewDict("rack", strconv.Itoa(i)))))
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
		api := f.Minion(c.limit)
		job := f.SubmitApply(c.limit, "a: 1")
		must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job}))
		calls := hammer(f, c.limit, func(ctx context.Context, i int) {
			if err := c.call(ctx, api, job, i); status.Code(err) == codes.Unavailable || status.Code(err) == codes.ResourceExhausted {
				t.Errorf("%s: call %d failed: %v", c.limit, i, err)
			}
		})
		if calls < c.burst || calls > 2*c.burst+4 {
			t.Errorf("%s: %d calls got through, want about %d", c.limit, calls, c.burst)
		}
		before := hits(f, c.limit)
		for i := range 4 {
			if err := c.call(f.Ctx, other, job, i); status.Code(err) == codes.Unavailable {
				t.Errorf("%s: another node was refused: %v", c.limit, err)
			}
		}
		// The greedy node's last call, or the bytes of it, may still be arriving.
		if c.limit != "bytes" && hits(f, c.limit) > before+1 {
			t.Errorf("%s: another node was held up", c.limit)
		}
	}
}

func TestHeartbeatsArePaced(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	stream, beat := must.Get(mastertest.Hello(f.Ctx, f.Minion("a"), nil)), &pb.Heartbeat{Job: pki.NewID()}
	for i := range 10_000 {
		if err := stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Heartbeat{Heartbeat: beat}}); err != nil {
			t.Fatal(err)
		}
		if i%500 == 0 && hits(f, "messages") > 0 {
			return
		}
	}
	hammer(f, "messages", func(context.Context, int) { time.Sleep(time.Millisecond) })
}

func TestJobsInQuickSuccessionMeetNoLimit(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	conn, admin := f.Dial(f.Enrol("a")), f.Client()
	api := pb.NewMinionServiceClient(conn)
	for range 40 {
		job := must.Get(admin.Submit(f.Ctx, client.Spec{Kind: client.Exec, Target: "a", Argv: []string{"true"}, Wait: time.Minute})).ID
		must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job}))
		must.Get(healthpb.NewHealthClient(conn).Check(f.Ctx, &healthpb.HealthCheckRequest{}))
		must.Get(api.Report(f.Ctx, &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeOK})}))
	}
	if text := f.Scrape("/metrics"); strings.Contains(text, "limit_hits_total") || f.Metric(`jobs{status="succeeded"}`) != 40 {
		t.Error(text)
	}
}

func TestANodeWithManyCertificatesMeetsNoLimit(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	node := join(f, "m1", "master").begin(policies, false)
	for i := range 500 {
		must.Get(node.ask("api", "site"+strconv.Itoa(i/10)+".example.com"))
	}
	if hits := hits(f, "signatures") + hits(f, "writes"); hits > 0 {
		t.Errorf("the node was held up %v times", hits)
	}
}
