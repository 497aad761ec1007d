// Package mastertest runs real masters in a test's process. Tests look at their parts, and call them through the bare
// API as no well-behaved program would.
package mastertest

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server"
	"kmaster/test/must"
)

// Master is a running master with a data folder of its own. It stops when the test ends.
type Master struct {
	*server.Server
	Authority *pki.Authority // the cluster's own CA, as it was at the start
	T         *testing.T
	Dir       string
	Ctx       context.Context          // for calls; it ends if the test takes far too long
	Operator  pb.OperatorServiceClient // calls this master first, as the built-in admin
}

// New starts a lone master.
func New(t *testing.T) *Master { return Start(t, server.Config{}) }

// Start starts a master on a free port, and in a new folder unless the config names one.
func Start(t *testing.T, config server.Config) *Master {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	config.DataDir, config.Listen, config.Log = cmp.Or(config.DataDir, t.TempDir()), "127.0.0.1:0", slog.New(slog.DiscardHandler)
	m := &Master{Server: must.Get(server.Start(ctx, config)), T: t, Dir: config.DataDir, Ctx: ctx}
	m.Authority = m.CAs().Issuer
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	m.Operator = pb.NewOperatorServiceClient(m.Dial(m.Admin()))
	return m
}

// Scrape returns what the monitor serves at a path.
func (m *Master) Scrape(path string) string {
	recorder := httptest.NewRecorder()
	m.Monitor.HTTP().Handler.ServeHTTP(recorder, httptest.NewRequestWithContext(m.Ctx, http.MethodGet, path, nil))
	return recorder.Body.String()
}

// Metric returns the value of a series, or 0.
func (m *Master) Metric(series string) float64 {
	for line := range strings.Lines(m.Scrape("/metrics")) {
		if number, ok := strings.CutPrefix(line, "kmaster_"+series+" "); ok {
			return must.Get(strconv.ParseFloat(strings.TrimSpace(number), 64))
		}
	}
	return 0
}
