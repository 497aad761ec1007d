package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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

// submission is what the commands that start a job have in common.
type submission struct {
	spec   client.Spec
	view   *jobview.Flags
	detach bool

	afterwards func(*cobra.Command, *client.Client, client.Job) error // called once the job has ended; may be nil
}

// define adds the flags that every job has. prepare completes s.spec, just before it is submitted.
func (s *submission) define(cmd *cobra.Command, prepare connect.Action) {
	flags := cmd.Flags()
	flags.StringVarP(&s.spec.Target, "target", "t", "", "nodes to reach, as a compound `expression` such as 'role:node and not w3'")
	cli.NeverEmpty(cmd, "target", "'*' means every node")
	flags.BoolVar(&s.spec.SkipOffline, "skip-offline", false, "leave out the nodes that are offline")
	flags.BoolVar(&s.detach, "detach", false, "print the job's ID and leave it running")
	var config *client.Config
	config = connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		s.spec.Wait = config.Wait
		if err := s.check(); err != nil {
			return err
		}
		if err := prepare(cmd, master, args); err != nil {
			return err
		}
		return s.submit(cmd, master)
	})
	flags.Lookup("wait").Usage = "how long to wait for a master or an offline node"
}

func (s *submission) check() error {
	if s.spec.Timeout < 0 {
		return cli.Usagef("--timeout cannot be negative")
	}
	if err := checkRollout(s.spec.Rollout); err != nil {
		return err
	}
	if s.detach && s.view.ExitCode() {
		return cli.Usagef("--detach ends before there is an outcome; give --exit-code to `kmaster jobs watch`")
	}
	return nil
}

func (s *submission) submit(cmd *cobra.Command, master *client.Client) error {
	job, err := master.Submit(cmd.Context(), s.spec)
	if err != nil {
		return codeIfLost(err)
	}
	if job.LeftOut > 0 {
		cli.Warn(cmd, "left out "+console.Count(job.LeftOut, "offline node"))
	}
	if !s.detach {
		if job.Kind == client.Apply || s.spec.Rollout != (client.Rollout{}) {
			cli.Note(cmd, "Job %s has started.", job.ID)
		}
		outcome := follow(cmd, s.view, func(observer client.Observer) (_ client.Job, err error) {
			job, err = master.Follow(cmd.Context(), job, observer)
			return job, err
		})
		if s.afterwards == nil || job.Finished.IsZero() {
			return outcome
		}
		return cmp.Or(s.afterwards(cmd, master, job), outcome)
	}
	cli.Note(cmd, "Follow it with: %s", watchCommandLine(cmd, job.ID))
	if s.view.IsJSON() {
		return cli.WriteJSON(cmd.OutOrStdout(), job)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), job.ID)
	return err
}

// jobSource reports a job to an observer, and returns the job's last known head.
type jobSource func(client.Observer) (client.Job, error)

// follow prints a job as it runs, and returns the error that its outcome calls for.
func follow(cmd *cobra.Command, flags *jobview.Flags, watch jobSource) error {
	job, code, err := printJob(cmd, flags, watch)
	switch {
	case err == nil:
		return cli.Exit(code)
	case job.ID == "":
		return err
	case errors.Is(err, context.Canceled):
		return cli.ExitWith(cli.Unknown, fmt.Errorf("job %s carries on; to attach again: %s", job.ID, watchCommandLine(cmd, job.ID)))
	}
	if _, lost := errors.AsType[*client.LostError](err); !lost {
		err = fmt.Errorf("the outcome of job %s is unknown: %w", job.ID, err)
	}
	return cli.ExitWith(cli.Unknown, err)
}

// printJob prints what read reports. If that breaks off, the report is still completed, so that JSON parses.
func printJob(cmd *cobra.Command, flags *jobview.Flags, read jobSource) (client.Job, cli.Code, error) {
	var out *jobview.Report
	var head jobview.Head
	var told string
	job, err := read(client.Observer{
		Job: func(job client.Job) error {
			head = headOf(job)
			out = flags.Open(cmd, head)
			return nil
		},
		Node: func(id string, node report.Node) error { return out.Node(id, node) },
		Progress: func(progress client.Progress) {
			running := make([]jobview.NodeProgress, len(progress.Running))
			for i, node := range progress.Running {
				running[i] = jobview.NodeProgress(node)
			}
			switch {
			case progress.Position == "":
			case console.IsTerminal(cmd.ErrOrStderr()):
				running = slices.Insert(running, 0, jobview.NodeProgress{State: progress.Position + ": " + jobview.DescribeCounts(head, progress.Counts)})
			case progress.Position != told:
				told = progress.Position
				cli.Note(cmd, "The job is %s.", told)
			}
			out.Running(running)
		},
	})
	if out == nil {
		return job, cli.Failed, err
	}
	if endErr := out.End(job.Job); err == nil {
		err = endErr
	}
	return job, out.Code(job.Job), err
}

func headOf(job client.Job) jobview.Head {
	return jobview.Head{Job: job.Job, Nodes: job.Counts.Total(), Command: job.Kind == client.Exec || job.Kind == client.Ping || job.Kind == client.Copy, Call: job.Kind == client.Call}
}

func codeIfLost(err error) error {
	if _, lost := errors.AsType[*client.LostError](err); lost {
		return cli.ExitWith(cli.Unknown, err)
	}
	return err
}

// watchCommandLine returns a command that can be pasted as it is: it reaches the same masters as cmd did.
func watchCommandLine(cmd *cobra.Command, job string) string {
	line := cmd.Root().Name() + " jobs watch " + job
	if config, err := cmd.Flags().GetString("config"); err == nil && cli.OnCommandLine(cmd, "config") {
		line += " --config " + shellquote.Quote(config)
	}
	if masters, err := cmd.Flags().GetStringSlice("master"); err == nil && cli.OnCommandLine(cmd, "master") {
		line += " --master " + shellquote.Quote(strings.Join(masters, ","))
	}
	return line
}
