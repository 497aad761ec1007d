package fleet

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/jobview"
)

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec --target EXPR [flags] -- CMD [ARG...]",
		Short: "Run a program on nodes",
		Example: `  kmaster exec --target 'role:node' -- systemctl is-active kubelet
  kmaster exec --target '*' --shell -- 'df -h / | tail -1'
  kmaster exec --target 'role:web' --batch 2 --soak 30s -- systemctl restart nginx`,
		Args: cobra.MinimumNArgs(1),
	}
	s := &submission{spec: client.Spec{Kind: client.Exec}, view: jobview.AddFormatFlags(cmd)}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // in `exec grep -v x`, -v is grep's
	shell := flags.Bool("shell", false, "join the arguments with spaces and run them with /bin/sh")
	flags.DurationVar(&s.spec.Timeout, "timeout", 0, "time limit of the program (default 1h)")
	addPaceFlags(cmd, &s.spec.Rollout)
	s.define(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		if s.spec.Target == "" {
			return cli.Usagef("--target is required, before the program; '*' means every node")
		}
		if err := refuseInput(cmd.InOrStdin()); err != nil {
			return err
		}
		s.spec.Argv = args
		if *shell {
			s.spec.Argv = []string{"/bin/sh", "-c", strings.Join(args, " ")}
		}
		return describePace(cmd, master, s.spec)
	})
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if err == nil && hasInput(cmd.InOrStdin(), 0) { // from a program that was slow to begin
			err = errors.New("the program has run without its input: " + noInput)
		}
		return err
	}
	cli.CommandLineOnly(cmd, "target", "shell")
	return cmd
}

func pingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ping",
		Short:   "Check that nodes answer",
		Example: "  kmaster ping\n  kmaster ping --target 'role:master' --wait 2s",
		Args:    cobra.NoArgs,
	}
	s := &submission{spec: client.Spec{Kind: client.Ping}, view: jobview.AddFormatFlags(cmd)}
	s.define(cmd, func(*cobra.Command, *client.Client, []string) error { return nil })
	return cmd
}
