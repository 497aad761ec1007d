package server

import (
	"errors"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"kmaster/internal/cli"
	"kmaster/internal/idle"
	"kmaster/internal/pki"
	"kmaster/internal/wire"
)

// ServeCommand returns `kmaster serve`.
func ServeCommand() *cobra.Command {
	var config Config
	cmd := &cobra.Command{
		Use:   "serve --data-dir DIR",
		Short: "Run a master",
		Long: "Run a master on one port. The first start makes a cluster and its CA, or with --join adds this master to one.\n" +
			"Once the master serves, it writes DIR/admin.yaml, which other commands take with --config.",
		Example: "  kmaster serve --data-dir /var/lib/kmaster --listen 0.0.0.0:4515 --advertise master.example.com:4515\n" +
			"  kmaster serve --data-dir /var/lib/kmaster --listen 10.0.0.2:4515 --join 10.0.0.1:4515 --token \"$TOKEN\"",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.Log, config.Idle = slog.Default(), idle.Releaser()
			s, err := Start(cmd.Context(), config)
			if err != nil {
				return err
			}
			s.log.Info("serving", "address", s.Address(), "credentials", filepath.Join(config.DataDir, "admin.yaml"))
			if _, err := daemon.SdNotify(true, daemon.SdNotifyReady); err != nil {
				s.log.Warn("cannot tell systemd that the master serves", "error", err)
			}
			if wire.IsLoopback(s.Address()) {
				s.log.Info(loopbackAdvice(config.Listen))
			}
			select {
			case <-cmd.Context().Done():
				s.log.Info("stopping")
			case err = <-s.failed:
			case <-s.store.Halted():
				err = s.store.Err()
			}
			return errors.Join(err, s.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.DataDir, "data-dir", "", "`folder` for the master's state and keys (required)")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:4515", "`HOST:PORT` to listen on; port 0 picks a free one")
	flags.StringVar(&config.Advertise, "advertise", "", "`HOST:PORT` at which others reach this master, if it differs")
	flags.StringSliceVar(&config.Join, "join", nil, "masters of the cluster to join, as `HOST:PORT,...`; harmless once it has joined")
	flags.StringVar(&config.Token, "token", "", "`token` to join with, from kmaster token create --for master")
	flags.DurationVar(&config.LostAfter, "lost-after", defaultLostAfter, "how long a node may be silent in mid-job before it is interrupted")
	flags.StringVar(&config.MetricsListen, "metrics-listen", "", "`HOST:PORT` for /metrics and /healthz, over plain HTTP (default: off)")
	config.Keep.AddFlags(flags)
	flags.DurationVar(&config.CertificateLife, "certificate-life", pki.DefaultLife, "how long the certificates of masters, nodes and users are good for")
	return cli.SteadyHeap(cmd)
}

// loopbackAdvice is for a master whose admin.yaml has a loopback address.
func loopbackAdvice(listen string) string {
	if host, _, _ := net.SplitHostPort(listen); host == "" || net.ParseIP(host).IsUnspecified() {
		return "admin.yaml has a loopback address: to use it from other machines, or to add masters, pass --advertise HOST:PORT"
	}
	return "only this machine can reach this master: for nodes on others, pass --listen 0.0.0.0:4515 and --advertise HOST:4515"
}
