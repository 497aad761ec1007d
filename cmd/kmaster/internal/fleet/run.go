package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/api/client"
	"kmaster/internal/salt/workflow"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/jobview"
)

// run shares apply's tree, safeguards and confirmation.
type run struct{ apply }

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run SLS",
		Short: "Upload the tree and run a workflow: steps on different nodes, in order",
		Long: `Upload the tree, and run an SLS file of Salt's orchestration states, such as salt.state and salt.function.
The masters carry it out, so Ctrl-C stops watching and leaves it running. ` + "`kmaster jobs`" + ` pauses and cancels it.
On a terminal, run lists the steps and asks first. --set is for the workflow's own templates.`,
		Example: `  kmaster run ops.deploy --dry-run
  kmaster run ops.deploy --set version=1.4.2 --yes
  kmaster run ops.patch --detach`,
		Args: cobra.ExactArgs(1),
	}
	r := &run{}
	r.view = jobview.AddFlags(cmd)
	r.addTreeFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&r.spec.DryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask for confirmation")
	flags.BoolVar(&r.detach, "detach", false, "print the workflow's ID and leave it running")
	cli.CompleteArgument(cmd, cli.WorkflowNames)
	var config *client.Config
	config = connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		r.spec.Wait = config.Wait
		if err := r.check(); err != nil {
			return err
		}
		spec, err := r.prepare(cmd, master, strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		return r.submit(cmd, master, spec)
	})
	flags.Lookup("wait").Usage = "how long to wait for a master or an offline node"
	return cmd
}

func (r *run) prepare(cmd *cobra.Command, master *client.Client, name string) (spec client.WorkflowSpec, err error) {
	ctx := cmd.Context()
	files, source, err := r.openCheckout(ctx)
	if err != nil {
		return spec, err
	}
	// A master does not know the functions, so a misspelt one would fail only when its step is reached.
	if _, err := offline.CompileWorkflow(ctx, files, workflow.Request{SLS: name, Set: r.tree.Set, DryRun: r.spec.DryRun}, nil); err != nil {
		return spec, err
	}
	revision, err := master.Upload(ctx, files, source.Git)
	if err != nil {
		return spec, err
	}
	spec = client.WorkflowSpec{
		Revision: revision.ID, SLS: name, Set: r.tree.Set, DryRun: r.spec.DryRun, Wait: r.spec.Wait,
		AllowNoPillar: r.spec.AllowNoPillar, AllowNoStates: r.spec.AllowNoStates,
	}
	planned, err := master.PreviewWorkflow(ctx, spec)
	if err != nil {
		return spec, err
	}
	describeWorkflow(cmd, spec, planned, source.Git)
	if source.Dirty {
		cli.Warn(cmd, dirtyCheckout)
	}
	running, err := runningOn(ctx, master, revision.ID, planned)
	if err != nil {
		return spec, err
	}
	if err := r.refuseIfBehind(cmd, source.whyBehind(ctx, master, revision, running)); err != nil {
		return spec, err
	}
	spec.Revision = source.revisionToApply(ctx, revision, running)
	if err := r.ask(cmd); err != nil || !r.asks(cmd) || r.allowBehind {
		return spec, err
	}
	// A colleague may have applied while we waited for the answer.
	if running, err = runningOn(ctx, master, revision.ID, planned); err != nil {
		return spec, err
	}
	return spec, r.refuseIfBehind(cmd, source.whyBehind(ctx, master, revision, running))
}

// runningOn returns the revisions that the nodes of a workflow's steps run.
func runningOn(ctx context.Context, master *client.Client, revision string, planned client.Workflow) (all client.Preview, _ error) {
	asked := map[string]bool{}
	for _, step := range planned.Steps {
		if asked[step.Target] || client.Counts(step.Counts).Total() == 0 {
			continue
		}
		asked[step.Target] = true
		preview, err := master.Preview(ctx, client.Spec{
			Kind: client.Apply, Revision: revision, Target: step.Target, SLS: step.Applies, DryRun: true,
			AllowNoStates: true, AllowNoPillar: true, // each step has its own safeguards, and may be no apply
		})
		if err != nil {
			return all, fmt.Errorf("step %s: %w", step.ID, err)
		}
		all.FleetDefault, all.Running = preview.FleetDefault, slices.Concat(all.Running, preview.Running)
	}
	return all, nil
}

// describeWorkflow lists the steps, each with the number of nodes that its target selects now.
func describeWorkflow(cmd *cobra.Command, spec client.WorkflowSpec, planned client.Workflow, git client.Git) {
	verb, what := "Running", spec.SLS
	if spec.DryRun {
		verb = "Previewing"
	}
	if git.Commit != "" {
		what += " at commit " + shortHash(git.Commit)
	}
	cli.Note(cmd, "%s %s, in %s.", verb, what, console.Count(len(planned.Steps), "step"))
	for i, step := range planned.Steps {
		line := fmt.Sprintf("  %d. %s: %s", i+1, step.ID, jobview.DescribeStep(step))
		if step.Target != "" {
			line += " (" + console.Count(client.Counts(step.Counts).Total(), "node") + ")"
		}
		cli.Note(cmd, "%s", console.Line(line))
	}
	for _, step := range planned.Steps {
		if step.Comment != "" && step.Target != "" {
			cli.Warn(cmd, "step "+step.ID+": "+step.Comment)
		}
	}
	for _, warning := range planned.Warnings {
		cli.Warn(cmd, warning.Error())
	}
}

func (r *run) submit(cmd *cobra.Command, master *client.Client, spec client.WorkflowSpec) error {
	started, err := master.SubmitWorkflow(cmd.Context(), spec)
	if err != nil {
		return codeIfLost(err)
	}
	if !r.detach {
		cli.Note(cmd, "Workflow %s has started.", started.ID)
		return followWorkflow(cmd, r.view, master, started)
	}
	cli.Note(cmd, "Follow it with: %s", watchCommandLine(cmd, started.ID))
	if r.view.IsJSON() {
		return cli.WriteJSON(cmd.OutOrStdout(), started.AsJob())
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), started.ID)
	return err
}
