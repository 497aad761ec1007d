package operator

import (
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/cli"
	"kmaster/internal/client"
)

func rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback [REVISION]",
		Short: "Apply an earlier revision again",
		Long: `Apply the whole top file of an earlier revision, with the --set values that it was applied with. It needs no checkout.
REVISION is the start of an ID or of a git commit in ` + "`kmaster revisions`" + `. Without it, nodes go back to the fleet default
if a later apply has moved any of them away from that or the last one tried to, and otherwise to the fleet default before it.`,
		Example: `  kmaster rollback --dry-run
  kmaster rollback 4f2a9c --target 'role:node' --batch 1 --prune`,
		Args: cobra.MaximumNArgs(1),
	}
	a := newApply(cmd)
	a.define(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		name := strings.TrimSpace(strings.Join(args, ""))
		if len(args) > 0 && name == "" {
			return cli.Usagef("the revision is empty")
		}
		earlier, err := master.ChooseRollback(cmd.Context(), name, a.spec.Target)
		if err != nil {
			return err
		}
		a.spec.Revision, a.spec.SetFrom = earlier.Revision.ID, earlier.SetFrom
		note(cmd, "Going back to revision %s, %s.", shortHash(earlier.Revision.ID), earlier.Reason)
		if _, err := a.preview(cmd, master, earlier.Revision.Git, earlier.SetValues); err != nil {
			return err
		}
		if earlier.Revision.Dirty {
			cli.Warn(cmd, "the revision is from a dirty checkout, so it differs from its commit")
		}
		return a.ask(cmd)
	})
	return cmd
}
