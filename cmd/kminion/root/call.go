package root

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/jobview"
	"kmaster/minion/call"
	"kmaster/minion/local"
	"kmaster/minion/store"
)

// callCommand returns `kminion call`, which calls a function on this host with no master.
func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call FUNCTION [ARG...] [KEY=VALUE...]",
		Short: "Call an execution function on this host, with no master",
		Long: `Call an execution function on this host. Arguments are read as YAML, as salt-call reads them.
The pillar and the files are those of the tree, if the working folder or a flag gives one. ` + "`kminion call sys.doc`" + ` lists the functions.`,
		Example: "  kminion call pkg.version openssl\n  kminion call pillar.get nginx:workers --tree /srv/tree",
		Args:    cobra.MinimumNArgs(1),
	}
	var a local.Apply
	var node nodeFlags
	treeFlags, output := cli.AddTreeFlags(cmd), jobview.AddFormatFlags(cmd)
	addRunFlags(cmd, &a, &node)
	cmd.Flags().DurationVar(&a.Timeout, "timeout", 0, "time limit of the function (default 1h)")
	cli.CompleteFunction(cmd, call.Functions)
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		args, keywords := arguments.FromWords(words[1:])
		function, err := call.NewOrPython(words[0], args, keywords)
		switch {
		case err != nil || cli.HasOtherCommand(words[0], call.Functions()):
			return cli.ExplainCall(err, words, call.Functions())
		case a.Timeout < 0:
			return cli.Usagef("--timeout cannot be negative")
		}
		if a.Tree, err = openTreeIfAny(treeFlags, function.UsesTree()); err != nil {
			return err
		}
		if a.Grains, err = node.loadGrains(a); err != nil {
			return err
		}
		if !function.ReadsOnly() {
			if err := store.Dir(a.DataDir).Check(); err != nil {
				return err
			}
		}
		a.Set, a.DryRun = treeFlags.Set, a.DryRun || function.IsDryRun()
		return output.PrintCall(cmd, value.Str(a.Grains.Get("id")), a.DryRun, func(func(int, int, string)) report.Node {
			return a.Call(cmd.Context(), function)
		})
	}
	return cmd
}

// openTreeIfAny opens the tree that flags name or, for a function that uses one, the working folder's. With neither it
// returns one that is empty. A tree that is named is opened for any function, since its secrets are masked.
func openTreeIfAny(flags *cli.TreeFlags, isUsed bool) (*tree.Tree, error) {
	isFolder := func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && info.IsDir()
	}
	if flags.Dir != "." || len(flags.States) > 0 || isUsed && slices.ContainsFunc([]string{"states", "salt"}, isFolder) {
		return flags.OpenTree()
	}
	return tree.OpenPillar(flags.Pillar)
}
