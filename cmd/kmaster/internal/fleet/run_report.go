package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/jobview"
)

// workflowReader prints a workflow's steps in their order, each with the nodes of its job.
type workflowReader struct {
	cmd      *cobra.Command
	flags    *jobview.Flags
	master   *client.Client
	workflow client.Workflow // as it was last seen
	follows  bool            // it waits for each step to end

	out  *jobview.WorkflowReport
	lost error // after which the remaining steps are printed as they were last seen
	told string
}

// followWorkflow prints a workflow as it runs, and returns the error that its outcome calls for.
func followWorkflow(cmd *cobra.Command, flags *jobview.Flags, master *client.Client, workflow client.Workflow) error {
	code, err := (&workflowReader{cmd: cmd, flags: flags, master: master, workflow: workflow, follows: true}).print()
	switch _, lost := errors.AsType[*client.LostError](err); {
	case err == nil:
		return cli.Exit(code)
	case errors.Is(err, context.Canceled):
		err = fmt.Errorf("workflow %s carries on; to attach again: %s", workflow.ID, watchCommandLine(cmd, workflow.ID))
	case !lost:
		err = fmt.Errorf("the outcome of workflow %s is unknown: %w", workflow.ID, err)
	}
	return cli.ExitWith(cli.Unknown, err)
}

// showWorkflow prints a workflow as it stands.
func showWorkflow(cmd *cobra.Command, flags *jobview.Flags, master *client.Client, workflow client.Workflow) error {
	_, err := (&workflowReader{cmd: cmd, flags: flags, master: master, workflow: workflow}).print()
	if workflow.Position != "" {
		cli.Note(cmd, "The workflow is %s.", workflow.Position)
	}
	return err
}

// print completes the report even if contact is lost, so that JSON parses.
func (r *workflowReader) print() (cli.Code, error) {
	r.out = r.flags.OpenWorkflow(r.cmd, r.workflow.Workflow, len(r.workflow.Steps))
	for i := range r.workflow.Steps {
		if err := r.printStep(i); err != nil {
			return cli.Failed, err
		}
	}
	r.await(func(client.Workflow) bool { return false })
	code, err := r.out.End(r.workflow.Workflow, r.workflow.Steps)
	return code, cmp.Or(r.lost, err)
}

func (r *workflowReader) printStep(i int) error {
	r.await(func(w client.Workflow) bool { return w.Steps[i].Status != report.StepPending })
	step := r.workflow.Steps[i]
	if r.follows && r.lost == nil && !r.flags.IsText() && !console.IsTerminal(r.cmd.OutOrStdout()) {
		cli.Note(r.cmd, "Step %d of %d: %s", i+1, len(r.workflow.Steps), console.Line(step.ID))
	}
	if err := r.out.StartStep(step); err != nil {
		return err
	}
	r.await(func(w client.Workflow) bool { return w.Steps[i].Job != "" || !w.Steps[i].IsOpen() })
	if job := r.workflow.Steps[i].Job; job != "" && r.lost == nil {
		r.printJob(job)
	}
	r.await(func(w client.Workflow) bool { return !w.Steps[i].IsOpen() })
	return r.out.EndStep(r.workflow.Steps[i])
}

func (r *workflowReader) await(reached func(client.Workflow) bool) {
	if !r.follows || r.lost != nil {
		return
	}
	r.workflow, r.lost = r.master.AwaitWorkflow(r.cmd.Context(), r.workflow, func(w client.Workflow) bool {
		if reached(w) {
			return true
		}
		if w.Status == report.JobPaused {
			r.tell("The workflow is " + cmp.Or(w.Position, string(w.Status)) + ".")
		}
		return false
	})
}

func (r *workflowReader) tell(news string) {
	if news != r.told {
		r.told = news
		cli.Note(r.cmd, "%s", news)
	}
}

func (r *workflowReader) printJob(id string) {
	read := r.master.Show
	if r.follows {
		read = r.master.Watch
	}
	_, err := read(r.cmd.Context(), id, client.Observer{
		Job: func(job client.Job) error {
			r.out.OpenJob(headOf(job))
			return nil
		},
		Node: r.out.Node,
		Progress: func(progress client.Progress) {
			var running []jobview.NodeProgress
			switch {
			case progress.Position == "":
			case console.IsTerminal(r.cmd.ErrOrStderr()):
				running = append(running, jobview.NodeProgress{State: progress.Position})
			default:
				r.tell("The step is " + progress.Position + ".")
			}
			for _, node := range progress.Running {
				running = append(running, jobview.NodeProgress(node))
			}
			r.out.Running(running)
		},
	})
	lost, isLost := errors.AsType[*client.LostError](err)
	switch {
	case wire.CodeOf(err) == wire.NoJob:
		cli.Warn(r.cmd, "the results of job "+id+" are no longer kept")
	case isLost:
		r.lost = &client.LostError{Job: r.workflow.ID, Err: lost.Err}
	default:
		r.lost = err
	}
}
