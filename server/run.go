package server

import (
	"context"
	"errors"
	"net"
	"path/filepath"

	"github.com/coreos/go-systemd/v22/daemon"

	"kmaster/internal/api/wire"
)

// Run serves until ctx ends or the master cannot go on.
func Run(ctx context.Context, config Config) error {
	s, err := Start(ctx, config)
	if err != nil {
		return err
	}
	s.Log.Info("serving", "address", s.Address(), "credentials", filepath.Join(config.DataDir, "admin.yaml"))
	if _, err := daemon.SdNotify(true, daemon.SdNotifyReady); err != nil {
		s.Log.Warn("cannot tell systemd that the master serves", "error", err)
	}
	if wire.IsLoopback(s.Address()) {
		s.Log.Info(loopbackAdvice(config.Listen))
	}
	select {
	case <-ctx.Done():
		s.Log.Info("stopping")
	case err = <-s.failed:
	case <-s.Store.Halted():
		err = s.Store.Err()
	}
	return errors.Join(err, s.Close())
}

// loopbackAdvice is for a master whose admin.yaml has a loopback address.
func loopbackAdvice(listen string) string {
	if host, _, _ := net.SplitHostPort(listen); host == "" || net.ParseIP(host).IsUnspecified() {
		return "admin.yaml has a loopback address: to use it from other machines, or to add masters, pass --advertise HOST:PORT"
	}
	return "only this machine can reach this master: for nodes on others, pass --listen 0.0.0.0:4515 and --advertise HOST:4515"
}
