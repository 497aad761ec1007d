package monitor

import (
	"context"
	"fmt"
	"net/http"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"kmaster/internal/base/wait"
)

const healthInterval = 250 * time.Millisecond

// Run keeps the health in step with the quorum, until ctx ends or Health is shut down.
func (m *Monitor) Run(ctx context.Context) {
	for wait.Sleep(ctx, healthInterval) == nil {
		m.updateHealth()
	}
}

func (m *Monitor) updateHealth() {
	serving := healthpb.HealthCheckResponse_NOT_SERVING
	if m.master.Store.InTouch() {
		serving = healthpb.HealthCheckResponse_SERVING
	}
	m.Health.SetServingStatus("", serving)
}

func (m *Monitor) answerProbe(w http.ResponseWriter, r *http.Request) {
	answer, _ := m.Health.Check(r.Context(), &healthpb.HealthCheckRequest{}) // it fails only for an unknown service
	if answer.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, answer.GetStatus())
}
