package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/jobview"
)

// removal is one run of `nodes remove`.
type removal struct {
	cmd                *cobra.Command
	master             *client.Client
	config             *client.Config
	output             *cli.Output
	id                 string
	force, dryRun, yes bool
	plan               client.Removal
}

// removalResult is what -o json prints.
type removalResult struct {
	Removed      string          `json:"removed,omitempty"` // only once it is
	WouldRemove  string          `json:"would_remove,omitempty"`
	KeysToRotate []string        `json:"keys_to_rotate,omitempty"`
	Workflow     json.RawMessage `json:"workflow,omitempty"`
}

func nodesRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove ID",
		Short: "Take a node out of service, forget it and refuse its certificate",
		Long: `Run the workflow that the fleet default names under on_node_remove. Once that has succeeded, the masters forget the node
and refuse its certificate, and its ID is free to enrol again. Ctrl-C stops watching and leaves the removal running.
With no such workflow, for a node that has never had an apply, or with --force, the node is only forgotten.`,
		Example: `  kmaster nodes remove w1 --dry-run
  kmaster nodes remove w1
  kmaster nodes remove w1 --force`,
		Args: cobra.ExactArgs(1),
	}
	r, flags := &removal{cmd: cmd, output: cli.AddOutput(cmd)}, cmd.Flags()
	flags.BoolVar(&r.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&r.force, "force", false, "only forget the node, without running on_node_remove")
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask for confirmation")
	cli.CommandLineOnly(cmd, "force")
	r.config = connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) (err error) {
		r.master, r.id = master, strings.TrimSpace(args[0])
		if r.plan, err = master.PlanRemoval(cmd.Context(), r.id); err != nil {
			return err
		}
		if r.force || r.plan.SLS == "" && r.plan.OpenWorkflow == "" {
			return r.forget()
		}
		workflow, err := r.start()
		if err != nil {
			return err
		}
		return r.follow(workflow)
	})
	return cmd
}

func (r *removal) forget() (err error) {
	switch {
	case r.dryRun:
	case r.force:
		err = r.master.ForceRemoveNode(r.cmd.Context(), r.id)
	default:
		err = r.master.RemoveNode(r.cmd.Context(), r.id)
	}
	if err != nil {
		return err
	}
	if r.plan.SLS != "" {
		cli.Note(r.cmd, "With --force, %s does not run, and nothing is stopped or deleted on %s.", r.plan.SLS, r.id)
	}
	return r.printDone(nil)
}

// start submits the workflow, or finds the one that is open.
func (r *removal) start() (client.Workflow, error) {
	ctx := r.cmd.Context()
	if open := r.plan.OpenWorkflow; open != "" && r.dryRun {
		return client.Workflow{}, fmt.Errorf("the workflow %s is removing %s already; to follow it: %s", open, r.id, watchCommandLine(r.cmd, open))
	} else if open != "" {
		cli.Note(r.cmd, "Workflow %s is removing %s already.", open, r.id)
		return r.master.ShowWorkflow(ctx, open)
	}
	spec := client.WorkflowSpec{Revision: r.plan.Revision, SLS: r.plan.SLS, Removes: r.id, DryRun: r.dryRun, Wait: r.config.Wait}
	planned, err := r.master.PreviewWorkflow(ctx, spec)
	if err != nil {
		return planned, err
	}
	describeWorkflow(r.cmd, spec, planned, client.Git{})
	if len(r.plan.KeysToRotate) > 0 && !r.dryRun { // the last line may never be seen
		cli.Note(r.cmd, "Afterwards, run: %s", r.rotateCommandLine())
	}
	if !r.yes && !r.dryRun && console.IsTerminal(r.cmd.InOrStdin()) {
		if err := confirm(r.cmd); err != nil {
			return planned, err
		}
	}
	started, err := r.master.SubmitWorkflow(ctx, spec)
	if err != nil {
		return started, codeIfLost(err)
	}
	cli.Note(r.cmd, "Workflow %s has started.", started.ID)
	return started, nil
}

func (r *removal) follow(workflow client.Workflow) error {
	stdout, document := r.cmd.OutOrStdout(), &bytes.Buffer{}
	if r.output.IsJSON() {
		r.cmd.SetOut(document)
	}
	reader := &workflowReader{cmd: r.cmd, flags: jobview.FlagsFor(r.output), master: r.master, workflow: workflow, follows: true}
	code, err := reader.print()
	r.cmd.SetOut(stdout)
	switch {
	case err == nil && reader.workflow.Status == report.JobSucceeded:
		return r.printDone(document.Bytes())
	case err != nil:
		code, err = cli.Unknown, fmt.Errorf("the masters go on removing %s, and the same command follows them again: %w", r.id, err)
	case r.dryRun:
		err = fmt.Errorf("removing %s would fail", r.id)
	case reader.workflow.Status == report.JobCancelled:
		err = errors.New("the removal was cancelled, and the steps that ran are not undone; `kmaster nodes list` shows whether " + r.id + " is enrolled")
	default:
		err = fmt.Errorf("%s is still enrolled, and the steps that ran are not undone: mend the cause and run this command again, "+
			"or pass --force to only forget the node", r.id)
	}
	if r.output.IsJSON() {
		err = cmp.Or(cli.WriteJSON(stdout, removalResult{Workflow: document.Bytes()}), err)
	}
	return cli.ExitWith(code, err)
}

func (r *removal) printDone(workflow json.RawMessage) error {
	result, line, tense := removalResult{Removed: r.id, KeysToRotate: r.plan.KeysToRotate, Workflow: workflow}, "Removed "+r.id+".", "stay"
	if r.dryRun {
		result.Removed, result.WouldRemove, line, tense = "", r.id, "Would remove "+r.id+".", "would stay"
	}
	err := printResult(r.cmd, r.output, result, line)
	if len(r.plan.KeysToRotate) > 0 {
		cli.Warn(r.cmd, fmt.Sprintf("%s has had keys or certificates that %s good until you run: %s", r.id, tense, r.rotateCommandLine()))
	}
	return err
}

func (r *removal) rotateCommandLine() string {
	words := []string{"kmaster", "keys", "rotate"}
	for _, name := range r.plan.KeysToRotate {
		words = append(words, shellquote.Quote(name))
	}
	return strings.Join(words, " ")
}
