package server

import (
	"context"
	"net"
	"sync"

	"kmaster/server/api"
	"kmaster/server/retention"
	"kmaster/server/rotation"
	"kmaster/server/scheduler"
	"kmaster/server/triggers"
)

// serve answers calls and runs the background work, until Close.
func (s *Server) serve(listener net.Listener, config Config) error {
	s.KeyKinds = s.keyKinds()
	services, err := api.NewServer(s.Parts)
	if err != nil {
		return err
	}
	pruner := &retention.Pruner{
		Settings: config.Keep, Store: s.Store, Blobs: s.Blobs, Packs: s.Packs, Open: s.Copies.Revisions.Open, DataDir: config.DataDir, Log: s.Log,
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.Monitor.Run(ctx) })
	running.Go(func() { s.Dispatcher.Run(ctx) })
	running.Go(func() { pruner.Run(ctx) })
	running.Go(func() {
		s.Store.WhileLeading(ctx, (&scheduler.Scheduler{Store: s.Store, Assigner: s.Assigner, Online: s.Dispatcher.Attached, Log: s.Log}).Run)
	})
	running.Go(func() {
		s.Store.WhileLeading(ctx, (&scheduler.Workflows{Store: s.Store, Jobs: s.Jobs, Log: s.Log}).Run)
	})
	running.Go(func() { s.Store.WhileLeading(ctx, (&triggers.Starter{Store: s.Store, Jobs: s.Jobs, Log: s.Log}).Run) })
	running.Go(func() {
		s.Store.WhileLeading(ctx, (&rotation.Driver{Store: s.Store, Kinds: s.KeyKinds, Log: s.Log}).Run)
	})
	running.Go(func() { s.failed <- services.Serve(listener) })
	s.closers = append(s.closers, func() error {
		cancel() // first, so that nodes are not judged offline for the master's own stop
		s.Store.Withdraw()
		s.Limiter.Close()
		services.Stop()
		running.Wait()
		return nil
	})
	return nil
}
