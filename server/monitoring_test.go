package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func (f *fixture) scrape(path string) string {
	recorder := httptest.NewRecorder()
	f.monitor.HTTP().Handler.ServeHTTP(recorder, httptest.NewRequestWithContext(f.ctx, http.MethodGet, path, nil))
	return recorder.Body.String()
}

// metric returns the value of a series, or 0.
func (f *fixture) metric(series string) float64 {
	for line := range strings.Lines(f.scrape("/metrics")) {
		if number, ok := strings.CutPrefix(line, "kmaster_"+series+" "); ok {
			return must.Get(strconv.ParseFloat(strings.TrimSpace(number), 64))
		}
	}
	return 0
}

func TestMetricsFollowTheFleetAndNameNoNode(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	api := f.minion("zebra")
	f.enrol("absent")
	must.Get(hello(f.ctx, api, nil))
	job := f.submitApply("zebra", "a: 1")
	must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job}))
	must.Get(api.Report(f.ctx, &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeFailed})}))
	for series, want := range map[string]float64{
		"leader": 1, "quorum": 1, "masters": 1, "nodes_enrolled": 2, "nodes_online": 1, "raft_commit_index": float64(f.store.Index()),
		`jobs{status="failed"}`: 1, `results{status="failed"}`: 1, `calls_total{code="OK",method="EnrolmentService/Enrol"}`: 2,
		`certificate_expiry_timestamp_seconds{kind="ca"}`: float64(f.authority.Certificate.NotAfter.Unix()),
	} {
		if got := f.metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	for _, series := range []string{"raft_commit_seconds_sum", "disk_free_bytes"} {
		if f.metric(series) <= 0 {
			t.Errorf("%s is not positive", series)
		}
	}
	if text := f.scrape("/metrics"); strings.Contains(text, "zebra") || strings.Contains(text, job) {
		t.Error(text)
	}
}

func TestAProbeWithoutACertificateSeesTheQuorumGo(t *testing.T) {
	t.Parallel()
	members := grow(t, startMember(t, Config{MetricsListen: "127.0.0.1:0"}))
	f := &fixture{Server: members[0].Server, t: t, ctx: t.Context()}
	conn := must.Get(grpc.NewClient("passthrough:///"+f.Address(), grpc.WithTransportCredentials(credentials.NewTLS(f.tlsConfig()))))
	defer conn.Close()
	check := func() healthpb.HealthCheckResponse_ServingStatus {
		return must.Get(healthpb.NewHealthClient(conn).Check(f.ctx, &healthpb.HealthCheckRequest{})).Status
	}
	get := func(path string) (int, string) {
		request := must.Get(http.NewRequestWithContext(f.ctx, http.MethodGet, "http://"+f.metricsAddress+path, nil))
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode, string(must.Get(io.ReadAll(response.Body)))
	}
	answers := func(code int, verdict healthpb.HealthCheckResponse_ServingStatus) error {
		got, _ := get("/healthz")
		return unless(got == code && check() == verdict, "the master does not answer "+verdict.String())
	}
	soon(t, func() error { return answers(http.StatusOK, healthpb.HealthCheckResponse_SERVING) })

	if err := members[1].Close(); err != nil {
		t.Fatal(err)
	}
	soon(t, func() error { return answers(http.StatusServiceUnavailable, healthpb.HealthCheckResponse_NOT_SERVING) })
	if _, text := get("/metrics"); !strings.Contains(text, "\nkmaster_quorum 0\n") || !strings.Contains(text, "\nkmaster_masters 2\n") {
		t.Error(text)
	}
}
