package fleet

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
)

func rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback [REVISION]",
		Short: "Apply an earlier revision again",
		Long: `Apply the whole top file of an earlier revision, with the --set values that it was applied with. It needs no checkout.
REVISION is the start of an ID or of a git commit in ` + "`kmaster revisions`" + `. Without it, each node goes one step back in its own
history, and a second rollback goes further. If later applies have moved only some nodes from the fleet default, only those go back.`,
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
		earlier, err := master.ChooseRollback(cmd.Context(), name, a.spec)
		if err != nil {
			return err
		}
		a.spec.Revision, a.spec.SetFrom = earlier.Revision.ID, earlier.SetFrom
		a.spec.GoesBack, a.spec.Choice = true, earlier.Choice
		describeRollback(cmd, earlier)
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

func describeRollback(cmd *cobra.Command, earlier client.Earlier) {
	if len(earlier.Groups) == 0 {
		cli.Note(cmd, "Going back to revision %s, %s.", shortHash(earlier.Revision.ID), earlier.Reason)
		return
	}
	cli.Note(cmd, "Going back through each node's own history:")
	for _, group := range earlier.Groups {
		names := strings.Join(group.IDs, ", ")
		if more := group.Nodes - len(group.IDs); more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		cli.Note(cmd, "  revision %s: %s", shortHash(group.Revision), names)
	}
}
