package fleet

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/workflow"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/jobview"
)

type apply struct {
	submission
	tree *cli.TreeFlags
	yes  bool

	allowBehind bool
}

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [SLS...]",
		Short: "Upload the tree and converge nodes to it",
		Long: `Upload the tree, and converge every node, or those of --target, to the top file or to the named SLS files.
On a terminal, apply asks before it changes anything. Ctrl-C stops watching and leaves the job running.`,
		Example: `  kmaster apply --dry-run
  kmaster apply --target 'role:node and provider:gce'
  kmaster apply kubelet --set kubelet:config:maxPods=200 --yes
  kmaster apply --canary 1 --batch 25% --soak 2m --rollback`,
	}
	a := newApply(cmd)
	a.addTreeFlags(cmd)
	a.define(cmd, withPlans(cmd, a))
	return cmd
}

// addTreeFlags adds the flags that name the tree, and those that pass over the safeguards on it.
func (a *apply) addTreeFlags(cmd *cobra.Command) {
	a.tree = cli.AddTreeFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&a.allowBehind, "allow-behind", false, "go on although the checkout lacks a commit that the nodes run")
	flags.BoolVar(&a.spec.AllowNoPillar, "allow-no-pillar", false, "go on although nodes that have had a pillar now get none")
	flags.BoolVar(&a.spec.AllowNoStates, "allow-no-states", false, "go on although no node gets a state, or nodes that have had states now get none")
	cli.CommandLineOnly(cmd, "allow-behind", "allow-no-pillar", "allow-no-states")
}

// newApply adds the flags that apply and rollback share.
func newApply(cmd *cobra.Command) *apply {
	a := &apply{submission: submission{spec: client.Spec{Kind: client.Apply}, view: jobview.AddFlags(cmd)}}
	flags := cmd.Flags()
	flags.BoolVar(&a.spec.DryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVarP(&a.yes, "yes", "y", false, "do not ask for confirmation")
	flags.DurationVar(&a.spec.Timeout, "timeout", 0, "time limit of each state that sets none of its own (default 1h)")
	flags.BoolVar(&a.spec.Prune, "prune", false, "remove what earlier revisions created and this one does not manage, unless it was modified")
	cli.CommandLineOnly(cmd, "prune")
	addRolloutFlags(cmd, &a.spec.Rollout)
	return a
}

const dirtyCheckout = "the checkout is dirty: the tree has changes that are not committed"

func (a *apply) openCheckout(ctx context.Context) (*tree.Tree, checkout, error) {
	files, err := a.tree.OpenTree()
	if err != nil {
		return nil, checkout{}, err
	}
	source := inspectCheckout(ctx, a.tree.Options, files)
	if folder := source.missingPillar(ctx, files); folder != "" && !a.spec.AllowNoPillar {
		return nil, source, fmt.Errorf("the pillar, %s, is a submodule that is not checked out, so templates would fall back on their defaults: "+
			"run `git submodule update --init`, or pass --allow-no-pillar", folder)
	}
	return files, source, nil
}

// prepare uploads before it asks, because a target may match on the new revision's pillar.
func (a *apply) prepare(cmd *cobra.Command, master *client.Client, names []string) error {
	ctx := cmd.Context()
	files, source, err := a.openCheckout(ctx)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(names, workflow.NewFinder(files.States).Is); at >= 0 {
		return fmt.Errorf("%s is a workflow, whose steps choose their own nodes: use `kmaster run %[1]s`", names[at])
	}
	revision, err := master.Upload(ctx, files, source.Git)
	if err != nil {
		return err
	}
	a.spec.Revision, a.spec.SLS, a.spec.Set = revision.ID, names, a.tree.Set
	preview, err := a.preview(cmd, master, source.Git, len(a.spec.Set))
	if err != nil {
		return err
	}
	if source.Dirty {
		cli.Warn(cmd, dirtyCheckout)
	}
	if err := a.refuseIfBehind(cmd, source.whyBehind(ctx, master, revision, preview)); err != nil {
		return err
	}
	a.spec.Revision = source.revisionToApply(ctx, revision, preview)
	if err := a.ask(cmd); err != nil || !a.asks(cmd) || a.allowBehind {
		return err
	}
	// A colleague may have applied while we waited for the answer.
	if preview, err = master.Preview(ctx, a.spec); err != nil {
		return err
	}
	return a.refuseIfBehind(cmd, source.whyBehind(ctx, master, revision, preview))
}

// refuseIfBehind refuses a checkout that lacks something, unless the job can change nothing, even later as a plan.
func (a *apply) refuseIfBehind(cmd *cobra.Command, why string) error {
	switch {
	case why == "":
	case a.allowBehind || a.spec.DryRun && !a.spec.SavePlan:
		cli.Warn(cmd, why)
	default:
		return fmt.Errorf("%s. To take back what the tree lacks, pass --allow-behind, or use `kmaster rollback`", why)
	}
	return nil
}

// preview says what a.spec would apply, where, and in which order.
func (a *apply) preview(cmd *cobra.Command, master *client.Client, git client.Git, overrides int) (client.Preview, error) {
	preview, err := master.Preview(cmd.Context(), a.spec)
	if err != nil {
		return preview, err
	}
	cli.Note(cmd, "%s", describeApply(a.spec, preview, git, overrides))
	if !a.spec.DryRun {
		describeRollout(cmd, a.spec.Rollout, preview.Steps)
	}
	for _, warning := range preview.Warnings {
		cli.Warn(cmd, warning)
	}
	return preview, nil
}

func (a *apply) asks(cmd *cobra.Command) bool {
	return !a.yes && !a.spec.DryRun && console.IsTerminal(cmd.InOrStdin())
}

func (a *apply) ask(cmd *cobra.Command) error {
	if !a.asks(cmd) {
		return nil
	}
	return confirm(cmd)
}

func describeApply(spec client.Spec, preview client.Preview, git client.Git, overrides int) string {
	verb, preposition := "Applying", "to"
	if spec.DryRun {
		verb, preposition = "Previewing", "on"
	}
	what := cmp.Or(strings.Join(spec.SLS, ", "), "the top file")
	if git.Commit != "" {
		what += " at commit " + shortHash(git.Commit)
	}
	if overrides > 0 {
		what += ", with " + console.Count(overrides, "pillar override") + ","
	}
	where := console.Count(preview.Nodes, "node")
	if spec.Target != "" {
		where += " matching " + shellquote.Quote(spec.Target)
	}
	switch {
	case preview.Offline > 0 && spec.SkipOffline:
		where += fmt.Sprintf(" (leaving out the %d offline)", preview.Offline)
	case preview.Offline > 0:
		where += fmt.Sprintf(" (waiting up to %s for the %d offline)", spec.Wait, preview.Offline)
	}
	return fmt.Sprintf("%s %s %s %s.", verb, what, preposition, where)
}

func confirm(cmd *cobra.Command) error {
	fmt.Fprint(cmd.ErrOrStderr(), "Continue? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // the end of input is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
		fmt.Fprintln(cmd.ErrOrStderr())
	}
	return errors.New("not confirmed; nothing was applied")
}
