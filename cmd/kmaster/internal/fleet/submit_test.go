package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/jobview"
	"kmaster/test/must"
)

// captured returns a command whose output can be read.
func captured() (cmd *cobra.Command, stdout, stderr *strings.Builder) {
	cmd, stdout, stderr = &cobra.Command{Use: "kmaster"}, &strings.Builder{}, &strings.Builder{}
	cmd.SetOut(stdout)
	cmd.SetErr(stderr)
	return cmd, stdout, stderr
}

func TestFollowingAJobExitsWith0OnlyIfItsSuccessWasSeen(t *testing.T) {
	for name, c := range map[string]struct {
		job     report.JobStatus
		node    report.NodeStatus
		err     error
		code    cli.Code
		message string
	}{
		"succeeded":   {job: report.JobSucceeded, node: report.NodeChanged, code: cli.OK},
		"failed":      {job: report.JobFailed, node: report.NodeFailed, code: cli.Failed},
		"unreachable": {job: report.JobFailed, node: report.NodeUnreachable, code: cli.Incomplete},
		"Ctrl-C":      {report.JobRunning, report.NodeOK, context.Canceled, cli.Unknown, "job 7 carries on; to attach again: kmaster jobs watch 7"},
		"broken off":  {report.JobRunning, report.NodeOK, errors.New("reset"), cli.Unknown, "the outcome of job 7 is unknown: reset"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, stdout, _ := captured()
			flags := jobview.AddFlags(cmd)
			must.Succeed(t, cmd.Flags().Set("output", "json"))
			err := follow(cmd, flags, func(observer client.Observer) (client.Job, error) {
				job := client.Job{Job: report.Job{ID: "7", Status: c.job}}
				must.Succeed(t, observer.Job(job), observer.Node("w1", report.Node{Status: c.node}))
				return job, c.err
			})
			must.Equal(t, "the exit code", cli.CodeOf(err), c.code)
			if c.message != "" {
				must.FailWith(t, err, c.message)
			}
			must.Equal(t, "the report is whole JSON", json.Valid([]byte(stdout.String())), true)
		})
	}
}

func TestAJobThatWasNeverSeenIsAPlainFailure(t *testing.T) {
	cmd, stdout, _ := captured()
	err := follow(cmd, jobview.AddFlags(cmd), func(client.Observer) (client.Job, error) { return client.Job{}, errors.New("refused") })
	must.Equal(t, "the exit code", cli.CodeOf(err), cli.Failed)
	must.Equal(t, "the output", stdout.String(), "")
}

func TestTheWatchCommandReachesTheSameMasters(t *testing.T) {
	cmd := pingCommand()
	root := &cobra.Command{Use: "kmaster"}
	root.PersistentFlags().String("config", "", "")
	root.AddCommand(cmd)
	must.Succeed(t, cmd.ParseFlags([]string{"--config", "my file", "--master", "a:1", "--master", "b:2"}))
	must.Equal(t, "the line", watchCommandLine(cmd, "7"), "kmaster jobs watch 7 --config 'my file' --master a:1,b:2")
}
