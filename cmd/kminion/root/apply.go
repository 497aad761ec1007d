package root

import (
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/jobview"
	"kmaster/minion/local"
	"kmaster/minion/store"
	"kmaster/minion/system/grains"
)

// nodeFlags say which node this host is taken for.
type nodeFlags struct {
	id, provider string
	roles        []string
}

// applyCommand returns `kminion apply`, which converges this host with no master.
func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [SLS...]",
		Short: "Converge this host to a tree, with no master",
		Long:  "Converge this host to what the top file gives it, or to the named SLS files.",
		Example: "  kminion apply --role node --provider gce --dry-run\n" +
			"  kminion apply logrotate --root ./image --data-dir ./data",
	}
	var a local.Apply
	var node nodeFlags
	tree := cli.AddTreeFlags(cmd)
	output := jobview.AddFlags(cmd)
	flags := cmd.Flags()
	addRunFlags(cmd, &a, &node)
	flags.BoolVar(&a.Prune, "prune", false, "remove what earlier applies created and the tree no longer manages, unless it has been modified")
	flags.BoolVar(&a.Rollback, "rollback", false, "if the run fails, restore the files, sysctls and services that it changed")
	flags.DurationVar(&a.Timeout, "timeout", 0, "time limit of each state that sets none (default 1h)")
	flags.BoolVar(&a.AllowNoPillar, "allow-no-pillar", false, "go on although this host has had a pillar and now gets none")
	flags.BoolVar(&a.AllowNoStates, "allow-no-states", false, "succeed although this host gets no state")
	cli.CommandLineOnly(cmd, "prune", "allow-no-pillar", "allow-no-states")
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		switch {
		case a.Prune && len(names) > 0:
			return cli.Usagef("--prune needs the whole top file: named SLS files do not say what else the node manages")
		case a.Timeout < 0:
			return cli.Usagef("--timeout cannot be negative")
		}
		if a.Tree, err = tree.OpenTree(); err != nil {
			return err
		}
		if a.Grains, err = node.loadGrains(a); err != nil {
			return err
		}
		if err := store.Dir(a.DataDir).Check(); err != nil {
			return err
		}
		a.SLS, a.Set = names, tree.Set
		return output.PrintRun(cmd, value.Str(a.Grains.Get("id")), a.DryRun, func(progress func(int, int, string)) report.Node {
			return a.Run(cmd.Context(), progress)
		})
	}
	return cmd
}

// addRunFlags adds the flags that apply and call share.
func addRunFlags(cmd *cobra.Command, a *local.Apply, node *nodeFlags) {
	flags := cmd.Flags()
	flags.StringVar(&a.DataDir, "data-dir", string(store.DefaultDir), "`folder` for the run lock, owed restarts, downloads and backups")
	addRootFlag(cmd, &a.Root)
	addPythonFlag(cmd, &a.Python)
	flags.StringVar(&node.id, "id", "", "the node's `name` (default: the host's full name)")
	flags.StringSliceVar(&node.roles, "role", nil, "a `role` of the node (repeatable)")
	flags.StringVar(&node.provider, "provider", "", "the node's `provider`")
	flags.StringVar(&a.GrainsFile, "grains", "", "YAML or JSON `file` of grains, which win over the detected ones")
	flags.BoolVar(&a.DryRun, "dry-run", false, "show what would change, and change nothing")
}

func (n nodeFlags) loadGrains(a local.Apply) (*value.Dict, error) {
	id, provider := strings.TrimSpace(n.id), strings.TrimSpace(n.provider)
	facts, err := grains.Files{Overrides: a.GrainsFile, DataDir: a.DataDir, Root: a.Root}.Load(id)
	if err != nil {
		return nil, err
	}
	if id != "" {
		facts.Set("id", id)
	}
	if n.roles != nil {
		for i, role := range n.roles {
			n.roles[i] = strings.TrimSpace(role)
		}
		facts.Set("roles", value.Strings(n.roles))
	}
	if provider != "" {
		facts.Set("cloud", provider)
	}
	if !facts.Has(nodefacts.Grain) { // with no master, the node is a fleet of one
		facts.Set(nodefacts.Grain, nodefacts.GrainOf(0, grains.OwnAddresses(facts)))
	}
	return facts, nil
}
