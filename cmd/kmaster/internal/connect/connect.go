// Package connect gives a command its connection to the masters: the flags, the credentials and their renewal.
package connect

import (
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/ui/cli"
)

const defaultWait = 15 * time.Second

// BuiltInAdmin is the user of the admin.yaml that each master writes.
const BuiltInAdmin = client.BuiltInAdmin

// Action is the work of a command that has a connection.
type Action func(cmd *cobra.Command, master *client.Client, args []string) error

// Run gives cmd the settings that reach a master, and makes run its work.
func Run(cmd *cobra.Command, run Action) *client.Config {
	config := AddFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		master, err := Dial(cmd, config)
		if err != nil {
			return err
		}
		defer master.Close()
		return run(cmd, master, args)
	}
	return config
}

// RunIf gives cmd the settings that reach a master, and makes run its work. The master is nil, and no
// credentials are needed, unless the flag behind wanted is set.
func RunIf(cmd *cobra.Command, wanted *bool, run Action) {
	Run(cmd, run)
	connected := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *wanted {
			return connected(cmd, args)
		}
		return run(cmd, nil, args)
	}
}

// Dial returns a client for the settings, after it has renewed a certificate that is due. The client follows a rotation of
// the cluster's CA.
func Dial(cmd *cobra.Command, config *client.Config) (*client.Client, error) {
	if config.Wait < 0 {
		return nil, cli.Usagef("--wait cannot be negative")
	}
	if err := renewIfDue(cmd, config); err != nil {
		return nil, err
	}
	config.Warn = func(text string) { cli.Warn(cmd, text) }
	following := *config
	following.Reread, following.NewCA = func() (pki.Credentials, error) { return reread(cmd) }, onNewCA(cmd)
	return client.New(following)
}

// AddFlags gives cmd the settings that reach a master.
func AddFlags(cmd *cobra.Command) *client.Config {
	config, flags := &client.Config{}, cmd.Flags()
	flags.StringSliceVar(&config.Master, "master", nil, "masters to use in place of the config file's, as `HOST:PORT,...`")
	flags.DurationVar(&config.Wait, "wait", defaultWait, "how long to wait for a master")
	// Credentials belong in the config file or a variable, where other users cannot see them.
	for setting, text := range map[string]*string{"ca": &config.CA, "cert": &config.Cert, "key": &config.Key} {
		name := setting
		if flags.Lookup(name) != nil { // kubeconfig has a --ca of its own
			name = "master-" + name
		}
		flags.StringVar(text, name, "", "PEM text")
		cli.FillFrom(flags.Lookup(name), setting)
		flags.Lookup(name).Hidden = true
	}
	return config
}
