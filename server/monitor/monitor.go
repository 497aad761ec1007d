// Package monitor tells others how a master is doing: Prometheus metrics and the gRPC health service.
package monitor

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"

	"kmaster/server/cluster"
)

// Master is what a Monitor looks at.
type Master struct {
	Store   *cluster.Store
	Online  func(node string) bool
	Expiry  func() map[string]time.Time // of the cluster's own certificates: the first of each kind
	DataDir string
	Log     *slog.Logger
}

// Monitor is the metrics and the health of one master.
type Monitor struct {
	Health *health.Server

	master      Master
	calls, hits *prometheus.CounterVec
}

// New returns a Monitor whose health is right at once, and stays so while Run runs.
func New(master Master) *Monitor {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	m := &Monitor{
		Health: health.NewServer(), master: master,
		calls: counter("calls_total", "Calls that have ended.", "method", "code"),
		hits:  counter("limit_hits_total", "Times that a limit delayed or turned away a caller.", "limit"),
	}
	m.updateHealth()
	return m
}

// Called counts a call. Only registered methods reach an interceptor, so callers cannot make up labels.
func (m *Monitor) Called(method string, code codes.Code) {
	m.calls.WithLabelValues(method[strings.LastIndexByte(method, '.')+1:], code.String()).Inc()
}

// Hit counts a limit that took effect.
func (m *Monitor) Hit(limit string) { m.hits.WithLabelValues(limit).Inc() }

// HTTP returns a server for /metrics and /healthz.
func (m *Monitor) HTTP() *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.calls, m.hits, prometheus.CollectorFunc(m.master.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	log := slog.NewLogLogger(m.master.Log.Handler(), slog.LevelWarn)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: 4, ErrorLog: log, ErrorHandling: promhttp.ContinueOnError,
	}))
	mux.HandleFunc("GET /healthz", m.answerProbe)
	const timeout = 30 * time.Second
	return &http.Server{Handler: mux, ErrorLog: log, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 16 << 10}
}
