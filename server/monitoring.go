package server

import (
	"context"
	"time"

	"kmaster/server/limit"
	"kmaster/server/monitor"
)

// openMonitor makes the monitor and the limiter, and serves metrics if they are asked for.
func (s *Server) openMonitor(ctx context.Context, config Config) error {
	s.monitor = monitor.New(monitor.Master{Store: s.store, Online: s.dispatcher.Online, Expiry: s.expiries, DataDir: config.DataDir, Log: s.log})
	s.limiter = limit.New(s.monitor.Hit)
	if config.MetricsListen == "" {
		return nil
	}
	listener, err := listen(ctx, "--metrics-listen", config.MetricsListen)
	if err != nil {
		return err
	}
	s.metricsAddress = listener.Addr().String()
	s.log.Info("serving metrics", "address", s.metricsAddress)
	web, done := s.monitor.HTTP(), make(chan struct{})
	go func() {
		defer close(done)
		s.log.Debug("metrics have stopped", "cause", web.Serve(listener))
	}()
	s.closers = append(s.closers, func() error {
		defer func() { <-done }()
		return web.Close()
	})
	return nil
}

// expiries leaves out nodes, masters and the built-in admin, whom expiry does not lock out.
func (s *Server) expiries() map[string]time.Time {
	first := map[string]time.Time{"ca": s.authority.Certificate.NotAfter}
	for _, user := range s.store.Users() {
		if at := user.Expires.AsTime(); user.Expires != nil && (first["user"].IsZero() || at.Before(first["user"])) {
			first["user"] = at
		}
	}
	return first
}
