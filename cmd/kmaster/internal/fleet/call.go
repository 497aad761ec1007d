package fleet

import (
	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/jobview"
	"kmaster/minion/call"
)

func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call --target EXPR FUNCTION [ARG...] [KEY=VALUE...]",
		Short: "Call an execution function on nodes",
		Long: `Call an execution function on nodes, and show each different answer once. Arguments are read as YAML, as salt reads them.
` + "`kmaster doc --functions`" + ` lists the functions.`,
		Example: `  kmaster call --target '*' pkg.version openssl
  kmaster call --target 'role:web' --batch 1 service.restart nginx
  kmaster call --target web1 state.single pkg.installed name=curl --dry-run`,
		Args: cobra.MinimumNArgs(1),
	}
	s := &submission{spec: client.Spec{Kind: client.Call}, view: jobview.AddFormatFlags(cmd)}
	flags := cmd.Flags()
	flags.DurationVar(&s.spec.Timeout, "timeout", 0, "time limit of the function (default 1h)")
	flags.BoolVar(&s.spec.DryRun, "dry-run", false, "show what would change, and change nothing")
	addPaceFlags(cmd, &s.spec.Rollout)
	s.define(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		return describePace(cmd, master, s.spec)
	})
	submit := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, words []string) error { // a mistake is told with no master
		if err := readCall(&s.spec, words); err != nil {
			return err
		}
		return submit(cmd, words)
	}
	cli.CommandLineOnly(cmd, "target")
	cli.CompleteFunction(cmd, call.Functions)
	return cmd
}

func readCall(spec *client.Spec, words []string) error {
	args, keywords := arguments.FromWords(words[1:])
	function, err := call.NewOrPython(words[0], args, keywords)
	switch {
	case err != nil || cli.HasOtherCommand(words[0], call.Functions()):
		return cli.ExplainCall(err, words, call.Functions())
	case spec.Target == "":
		return cli.Usagef("--target is required; '*' means every node")
	}
	if spec.Call, err = wire.NewCall(function.Name, args, keywords); err != nil {
		return err
	}
	spec.Call.ReadsOnly, spec.Call.WithoutTree = function.ReadsOnly(), !function.UsesTree()
	spec.DryRun = spec.DryRun || function.IsDryRun()
	return nil
}
