package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestMetricsFollowTheFleetAndNameNoNode(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	api := f.Minion("zebra")
	f.Enrol("absent")
	must.Get(mastertest.Hello(f.Ctx, api, nil))
	job := f.SubmitApply("zebra", "a: 1")
	must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job}))
	must.Get(api.Report(f.Ctx, &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeFailed})}))
	for series, want := range map[string]float64{
		"leader": 1, "quorum": 1, "masters": 1, "nodes_enrolled": 2, "nodes_online": 1, "raft_commit_index": float64(f.Store.Index()),
		`jobs{status="failed"}`: 1, `results{status="failed"}`: 1, `calls_total{code="OK",method="EnrolmentService/Enrol"}`: 2,
		`certificate_expiry_timestamp_seconds{kind="ca"}`: float64(f.Authority.Certificate.NotAfter.Unix()),
	} {
		if got := f.Metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	for _, series := range []string{"raft_commit_seconds_sum", "disk_free_bytes"} {
		if f.Metric(series) <= 0 {
			t.Errorf("%s is not positive", series)
		}
	}
	if text := f.Scrape("/metrics"); strings.Contains(text, "zebra") || strings.Contains(text, job) {
		t.Error(text)
	}
}

func TestAProbeWithoutACertificateSeesTheQuorumGo(t *testing.T) {
	t.Parallel()
	members := mastertest.Grow(t, mastertest.Start(t, server.Config{MetricsListen: "127.0.0.1:0"}))
	f := members[0]
	conn := must.Get(grpc.NewClient("passthrough:///"+f.Address(), grpc.WithTransportCredentials(credentials.NewTLS(f.TLSConfig()))))
	defer conn.Close()
	check := func() healthpb.HealthCheckResponse_ServingStatus {
		return must.Get(healthpb.NewHealthClient(conn).Check(f.Ctx, &healthpb.HealthCheckRequest{})).Status
	}
	get := func(path string) (int, string) {
		request := must.Get(http.NewRequestWithContext(f.Ctx, http.MethodGet, "http://"+f.MetricsAddress()+path, nil))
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
		return mastertest.Unless(got == code && check() == verdict, "the master does not answer "+verdict.String())
	}
	mastertest.Soon(t, func() error { return answers(http.StatusOK, healthpb.HealthCheckResponse_SERVING) })

	if err := members[1].Close(); err != nil {
		t.Fatal(err)
	}
	mastertest.Soon(t, func() error { return answers(http.StatusServiceUnavailable, healthpb.HealthCheckResponse_NOT_SERVING) })
	if _, text := get("/metrics"); !strings.Contains(text, "\nkmaster_quorum 0\n") || !strings.Contains(text, "\nkmaster_masters 2\n") {
		t.Error(text)
	}
}
