// Package serve has the commands that run a master, or work on its data folder.
package serve

import (
	"log/slog"

	"github.com/spf13/cobra"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/heap"
	"kmaster/internal/ui/cli"
	"kmaster/server"
)

// Command returns `kmaster serve`.
func Command() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use:   "serve --data-dir DIR",
		Short: "Run a master",
		Long: "Run a master on one port. The first start makes a cluster and its CA, or with --join adds this master to one.\n" +
			"Once the master serves, it writes DIR/admin.yaml, which other commands take with --config.",
		Example: "  kmaster serve --data-dir /var/lib/kmaster --listen 0.0.0.0:4515 --advertise master.example.com:4515\n" +
			"  kmaster serve --data-dir /var/lib/kmaster --listen 10.0.0.2:4515 --join 10.0.0.1:4515 --token \"$TOKEN\"",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.Log, config.Idle = slog.Default(), heap.Releaser()
			return server.Run(cmd.Context(), config)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.DataDir, "data-dir", "", "`folder` for the master's state and keys (required)")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:4515", "`HOST:PORT` to listen on; port 0 picks a free one")
	flags.StringVar(&config.Advertise, "advertise", "", "`HOST:PORT` at which others reach this master, if it differs")
	flags.StringSliceVar(&config.Join, "join", nil, "masters of the cluster to join, as `HOST:PORT,...`; harmless once it has joined")
	flags.StringVar(&config.Token, "token", "", "`token` to join with, from kmaster token create --for master")
	flags.DurationVar(&config.LostAfter, "lost-after", server.DefaultLostAfter, "how long a node may be silent in mid-job before it is interrupted")
	flags.StringVar(&config.MetricsListen, "metrics-listen", "", "`HOST:PORT` for /metrics and /healthz, over plain HTTP (default: off)")
	addKeepFlags(flags, &config.Keep)
	flags.DurationVar(&config.CertificateLife, "certificate-life", pki.DefaultLife, "how long the certificates of masters, nodes and users are good for")
	return cli.SteadyHeap(cmd)
}
