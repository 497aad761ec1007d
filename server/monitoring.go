package server

import (
	"context"
	"time"

	"kmaster/server/limit"
	"kmaster/server/monitor"
)

// openMonitor makes the monitor and the limiter, and serves metrics if they are asked for.
func (s *Server) openMonitor(ctx context.Context, config Config) error {
	s.Monitor = monitor.New(monitor.Master{Store: s.Store, Online: s.Dispatcher.Online, Expiry: s.expiries, DataDir: config.DataDir, Log: s.Log})
	s.Limiter = limit.New(s.Monitor.Hit)
	if config.MetricsListen == "" {
		return nil
	}
	listener, err := listen(ctx, "--metrics-listen", config.MetricsListen)
	if err != nil {
		return err
	}
	s.metricsAddress = listener.Addr().String()
	s.Log.Info("serving metrics", "address", s.metricsAddress)
	web, done := s.Monitor.HTTP(), make(chan struct{})
	go func() {
		defer close(done)
		s.Log.Debug("metrics have stopped", "cause", web.Serve(listener))
	}()
	s.closers = append(s.closers, func() error {
		defer func() { <-done }()
		return web.Close()
	})
	return nil
}

// expiries leaves out nodes, masters and the built-in admin, whom expiry does not lock out.
func (s *Server) expiries() map[string]time.Time {
	first := map[string]time.Time{"ca": s.CAs().Trusted[0].Certificate.NotAfter}
	for _, user := range s.Store.Users() {
		if at := user.Expires.AsTime(); user.Expires != nil && (first["user"].IsZero() || at.Before(first["user"])) {
			first["user"] = at
		}
	}
	return first
}
