// Package fleet has the kmaster commands that talk to a master: apply, exec, jobs, nodes, users and the rest. Each
// reads its flags, calls package client and prints the answer. Those that start a job share submit.go.
package fleet

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
)

const defaultWait = 15 * time.Second

// Commands returns the commands that talk to a master.
func Commands() []*cobra.Command {
	return withCompletion(
		applyCommand(), rollbackCommand(), execCommand(), pingCommand(), driftCommand(), jobsCommand(), revisionsCommand(),
		nodesCommand(), tokenCommand(), cloudInitCommand(), kubeconfigCommand(), secretCommand(),
		usersCommand(), whoamiCommand(), auditCommand(), backupCommand(),
	)
}

// action is the work of a command that has a connection.
type action func(cmd *cobra.Command, master *client.Client, args []string) error

// connect gives cmd the settings that reach a master, and makes run its work.
func connect(cmd *cobra.Command, run action) *client.Config {
	config := addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		master, err := dial(cmd, config)
		if err != nil {
			return err
		}
		defer master.Close()
		return run(cmd, master, args)
	}
	return config
}

// ConnectIf gives cmd the settings that reach a master, and makes run its work. The master is nil, and no
// credentials are needed, unless the flag behind wanted is set.
func ConnectIf(cmd *cobra.Command, wanted *bool, run func(cmd *cobra.Command, master *client.Client, args []string) error) {
	connect(cmd, run)
	connected := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *wanted {
			return connected(cmd, args)
		}
		return run(cmd, nil, args)
	}
}

func dial(cmd *cobra.Command, config *client.Config) (*client.Client, error) {
	if config.Wait < 0 {
		return nil, cli.Usagef("--wait cannot be negative")
	}
	if err := renewIfDue(cmd, config); err != nil {
		return nil, err
	}
	config.Warn = func(text string) { cli.Warn(cmd, text) }
	return client.New(*config)
}

func addConnectionFlags(cmd *cobra.Command) *client.Config {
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

// listGroup returns a group of commands that, called by itself, does what its `list` does.
func listGroup(name, short string, list func() *cobra.Command, others ...*cobra.Command) *cobra.Command {
	group := list()
	group.Use, group.Short = name, short
	group.Example = "  kmaster " + name
	for _, other := range others {
		first, _, _ := strings.Cut(other.Example, "\n")
		group.Example += "\n" + first
	}
	group.AddCommand(append(others, list())...)
	return group
}
