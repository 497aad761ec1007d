// Package jobview prints a job's report as its nodes arrive, and derives the exit code from what it printed.
package jobview

import (
	"bufio"
	"cmp"
	"os/user"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

const (
	saltFormat     = "salt"
	markdownFormat = "markdown"
	htmlFormat     = "html"
	junitFormat    = "junit"
)

// printer is one output format. It gets each node once, and must not hold a whole fleet's detail.
// Write errors stay in the buffered writer that it was made with.
type printer interface {
	node(id string, node report.Node) error
	end(job report.Job, nodes statusCounts) error
}

// Flags are the choices that a user has about a report.
type Flags struct {
	output   *cli.Output
	verbose  bool
	exitCode bool
}

// AddFlags adds -o, --verbose and --exit-code to cmd.
func AddFlags(cmd *cobra.Command) *Flags {
	flags := AddFormatFlags(cmd)
	cmd.Flags().BoolVar(&flags.exitCode, "exit-code", false, "exit with 2 if there are changes")
	return flags
}

// AddFormatFlags adds -o and --verbose, for a command whose exit code does not depend on changes.
func AddFormatFlags(cmd *cobra.Command) *Flags {
	flags := &Flags{output: cli.AddOutput(cmd, cli.Text, cli.JSON, saltFormat, markdownFormat, htmlFormat, junitFormat)}
	cmd.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "list unchanged and skipped states too, and name every node")
	return flags
}

// IsJSON reports whether the chosen format is a kind of JSON.
func (f *Flags) IsJSON() bool { return f.output.IsJSON() || f.output.Format() == saltFormat }

// ExitCode reports whether changes count in the exit code.
func (f *Flags) ExitCode() bool { return f.exitCode }

// PrintRun calls run, which converges this host, and shows its progress. It then prints the result as a job with
// the one node id, and returns the error that the command should return.
func (f *Flags) PrintRun(cmd *cobra.Command, id string, dryRun bool,
	run func(progress func(done, total int, running string)) report.Node,
) error {
	return f.printLocal(cmd, id, Head{Job: report.Job{DryRun: dryRun}}, run)
}

// PrintCall is PrintRun for a call.
func (f *Flags) PrintCall(cmd *cobra.Command, id string, dryRun bool,
	run func(progress func(done, total int, running string)) report.Node,
) error {
	return f.printLocal(cmd, id, Head{Job: report.Job{DryRun: dryRun}, Call: true}, run)
}

func (f *Flags) printLocal(cmd *cobra.Command, id string, head Head, run func(progress func(done, total int, running string)) report.Node) error {
	job := report.Job{ID: localJob, Status: report.JobSucceeded, DryRun: head.DryRun, Started: time.Now().UTC()}
	if account, err := user.Current(); err == nil {
		job.User = account.Username
	}
	if f.output.Format() == saltFormat {
		id = "local" // as salt-call names it
	}
	head.Job, head.Nodes = job, 1
	out := f.Open(cmd, head)
	node := run(func(done, total int, running string) {
		out.Running([]NodeProgress{{Node: id, Done: done, Total: total, State: running}})
	})
	job.Finished = time.Now().UTC()
	if node.Status != report.NodeOK && node.Status != report.NodeChanged {
		job.Status = report.JobFailed
	}
	if err := cmp.Or(out.Node(id, node), out.End(job)); err != nil {
		return err
	}
	return cli.Exit(out.Code(job))
}

// localJob is the ID of a run that no master knows of.
const localJob = "local"

// Head is what is known of a job before its nodes arrive.
type Head struct {
	report.Job
	Nodes   int  // how many it has
	Command bool // it is an exec or a ping: output is all there is to show
	Call    bool // its nodes return a value
}

// Report prints one job. Call Node for each node, then End. It is not safe for concurrent use, except for Running.
type Report struct {
	exitCode bool
	format   string
	buffer   *bufio.Writer
	printer  printer
	progress *progress
	nodes    statusCounts
}

// Open starts a report on cmd's stdout and, if its stderr is a terminal, a live display there.
func (f *Flags) Open(cmd *cobra.Command, head Head) *Report {
	stdout := cmd.OutOrStdout()
	r := &Report{exitCode: f.exitCode, progress: newProgress(cmd.ErrOrStderr(), head), nodes: statusCounts{}}
	r.buffer = bufio.NewWriter(r.progress.above(stdout))
	r.format = f.output.Format()
	switch f.output.Format() {
	case cli.JSON:
		r.printer = newJSON(r.buffer, head)
	case saltFormat:
		r.printer = newSalt(r.buffer, head, r.progress.above(cmd.ErrOrStderr()))
	case markdownFormat:
		r.printer = newMarkdown(r.buffer, head, f.verbose)
	case htmlFormat:
		r.printer = newHTML(r.buffer, head, f.verbose)
	case junitFormat:
		r.printer = newJUnit(r.buffer, head)
	default:
		r.printer = newText(r.buffer, head, console.PainterFor(stdout), f.verbose)
	}
	// JSON arrives in parts of lines, which the display would overwrite.
	if f.output.Format() == cli.Text || !console.IsTerminal(stdout) {
		r.progress.start()
	}
	return r
}

// Running tells the live display which nodes are busy, and with what.
func (r *Report) Running(steps []NodeProgress) { r.progress.update(steps) }

// Node adds a node's result.
func (r *Report) Node(id string, node report.Node) error {
	node = shownAs(r.format, node)
	r.nodes[node.Status]++
	r.progress.finish(id, node.Status)
	if err := r.printer.node(id, node); err != nil {
		return err
	}
	return r.buffer.Flush()
}

// End removes the live display, and completes the report with the job's last known state.
func (r *Report) End(job report.Job) error {
	r.progress.stop()
	if err := r.printer.end(job, r.nodes); err != nil {
		return err
	}
	return r.buffer.Flush()
}

// Code returns the exit code that follows from job and the nodes printed so far.
func (r *Report) Code(job report.Job) cli.Code { return r.nodes.code(job, r.exitCode) }
