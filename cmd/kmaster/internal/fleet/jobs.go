package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/jobview"
)

func jobsCommand() *cobra.Command {
	return listGroup("jobs", "List, show, follow and steer jobs and workflows", jobsListCommand, jobsShowCommand(), jobsWatchCommand(),
		jobsSteerCommand("cancel", client.Cancel, "Skip a job's nodes that have not started, and let the others finish"),
		jobsSteerCommand("pause", client.Pause, "Start no more nodes of an apply, until it is resumed"),
		jobsSteerCommand("resume", client.Resume, "Let a paused apply go on"))
}

func jobsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List jobs, newest first",
		Example: "  kmaster jobs list\n  kmaster jobs list --limit 1 -o json",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	limit := cmd.Flags().Int("limit", 20, "how many jobs to list")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		if *limit < 1 {
			return cli.Usagef("--limit must be at least 1")
		}
		jobs, err := master.JobsAndWorkflows(cmd.Context(), *limit)
		if err != nil {
			return err
		}
		return listing[client.Job]{
			columns: []string{"JOB", "STARTED", "USER", "STATUS", "NODES", "TARGET", "WORK"},
			row: func(job client.Job) []string {
				counts, target := jobview.DescribeCounts(headOf(job), job.Counts), cmp.Or(job.Target, "*")
				if job.Kind == client.KindWorkflow {
					counts, target = console.Count(job.Counts.Total(), "step"), "-"
				}
				return []string{job.ID, console.LocalTime(job.Started), job.User, string(job.Status), counts, target, describeWork(job)}
			},
			none: "No jobs yet.",
		}.print(cmd, output, jobs)
	})
	return cmd
}

func describeWork(job client.Job) string {
	words := append([]string{string(job.Kind)}, job.SLS...)
	for _, arg := range job.Argv {
		words = append(words, shellquote.Quote(arg))
	}
	if job.DryRun {
		words = append(words, "--dry-run")
	}
	const width = 60
	work := []rune(strings.Join(words, " "))
	if len(work) > width {
		return string(work[:width]) + "..."
	}
	return string(work)
}

func jobsShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Print a job's report as it stands",
		Long:    "Print a job's report as it stands. The exit code is 0 whatever the job's outcome; that of `jobs watch` follows it.",
		Example: "  kmaster jobs show \"$JOB\" --verbose\n  kmaster jobs show \"$JOB\" -o json",
		Args:    cobra.ExactArgs(1),
	}
	flags := jobview.AddFormatFlags(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		if workflow, err := master.ShowWorkflow(cmd.Context(), strings.TrimSpace(args[0])); err == nil {
			return showWorkflow(cmd, flags, master, workflow)
		} else if !errors.Is(err, client.ErrNoWorkflow) {
			return err
		}
		job, _, err := printJob(cmd, flags, func(observer client.Observer) (client.Job, error) {
			return master.Show(cmd.Context(), strings.TrimSpace(args[0]), observer)
		})
		if job.Position != "" {
			cli.Note(cmd, "The job is %s.", job.Position)
		}
		return err
	})
	return cmd
}

func jobsWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "watch ID",
		Short:   "Follow a job to its end, and exit as the command that started it would",
		Example: "  kmaster jobs watch \"$JOB\"\n  kmaster jobs watch \"$(kmaster apply --detach)\" --exit-code",
		Args:    cobra.ExactArgs(1),
	}
	flags := jobview.AddFlags(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		if workflow, err := master.ShowWorkflow(cmd.Context(), strings.TrimSpace(args[0])); err == nil {
			return followWorkflow(cmd, flags, master, workflow)
		} else if !errors.Is(err, client.ErrNoWorkflow) {
			return err
		}
		return follow(cmd, flags, func(observer client.Observer) (client.Job, error) {
			return master.Watch(cmd.Context(), strings.TrimSpace(args[0]), observer)
		})
	})
	return cmd
}

func jobsSteerCommand(name string, how client.Steering, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " ID", Short: short, Example: "  kmaster jobs " + name + " \"$JOB\"", Args: cobra.ExactArgs(1)}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		job, err := master.Steer(cmd.Context(), strings.TrimSpace(args[0]), how)
		if err != nil {
			return err
		}
		subject := "Job"
		if job.Kind == client.KindWorkflow {
			subject = "Workflow"
		}
		return printResult(cmd, output, job, fmt.Sprintf("%s %s is %s.", subject, job.ID, cmp.Or(job.Position, string(job.Status))))
	})
	return cmd
}
