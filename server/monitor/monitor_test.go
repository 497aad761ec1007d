package monitor

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"kmaster/server/cluster"
	"kmaster/test/must"
)

func newMonitor(t *testing.T) *Monitor {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	store := must.Get(cluster.Open(t.Context(), dir, log))
	t.Cleanup(func() { must.Succeed(t, store.Close()) })
	return New(Master{
		Store: store, DataDir: dir, Log: log, Online: func(string) bool { return false },
		Expiry: func() map[string]time.Time { return map[string]time.Time{"master": time.Unix(1000, 0)} },
	})
}

func get(m *Monitor, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	m.HTTP().Handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, http.NoBody))
	return response
}

func TestMetricsHaveZerosForFailuresAndNoExpiryThatIsUnknown(t *testing.T) {
	m := newMonitor(t)
	m.Called("/kmaster.v1.OperatorService/ListNodes", codes.OK)
	m.Hit("uploads")
	text := get(m, "/metrics").Body.String()
	for _, line := range []string{
		`kmaster_leader 1`, `kmaster_jobs{status="failed"} 0`, `kmaster_limit_hits_total{limit="uploads"} 1`,
		`kmaster_calls_total{code="OK",method="OperatorService/ListNodes"} 1`, `kmaster_certificate_expiry_timestamp_seconds{kind="master"} 1000`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if strings.Contains(text, "named_ca") {
		t.Error("there is an expiry for a CA that does not exist")
	}
}

func TestAMasterIsHealthyUntilItShutsDown(t *testing.T) {
	m := newMonitor(t)
	must.Equal(t, "while it leads", get(m, "/healthz").Code, http.StatusOK)
	m.Health.Shutdown()
	must.Equal(t, "while it stops", get(m, "/healthz").Code, http.StatusServiceUnavailable)
}
