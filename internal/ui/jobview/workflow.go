package jobview

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// workflowPrinter is one output format of a workflow. For each step it gets startStep, then openJob if the step has a
// job, then endStep.
type workflowPrinter interface {
	startStep(step report.Step) error
	// openJob returns what takes the nodes of the step's job.
	openJob(head Head) func(id string, node report.Node) error
	endStep(step report.Step) error
	end(workflow report.Workflow, steps []report.Step) error
}

// WorkflowReport prints one workflow, step by step. It is not safe for concurrent use.
type WorkflowReport struct {
	exitCode, live bool
	format         string

	stdout, stderr io.Writer
	buffer         *bufio.Writer
	printer        workflowPrinter

	progress *progress // of the job that is being printed; nil between jobs
	addNode  func(id string, node report.Node) error
}

// OpenWorkflow starts the report of a workflow with so many steps.
func (f *Flags) OpenWorkflow(cmd *cobra.Command, workflow report.Workflow, steps int) *WorkflowReport {
	r := &WorkflowReport{exitCode: f.exitCode, stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr()}
	r.buffer = bufio.NewWriter(belowProgress{r, r.stdout})
	r.format = f.output.Format()
	r.live = f.IsText() || !console.IsTerminal(r.stdout)
	style := textStyle{dryRun: workflow.DryRun, verbose: f.verbose}
	switch f.output.Format() {
	case cli.JSON:
		r.printer = newWorkflowJSON(r.buffer)
	case saltFormat:
		r.printer = newWorkflowSalt(r.buffer, workflow.DryRun, belowProgress{r, r.stderr})
	case markdownFormat:
		r.printer = &workflowMarkdown{w: r.buffer, style: style, share: max(leastShare, leastShare*8/max(steps, 1))}
	case htmlFormat:
		r.printer = newWorkflowHTML(r.buffer, workflow, style)
	case junitFormat:
		r.printer = &workflowJUnit{junit: newJUnit(r.buffer, Head{Job: workflow.Job})}
	default:
		style.Painter = console.PainterFor(r.stdout)
		r.printer = &workflowText{w: r.buffer, style: style, steps: steps}
	}
	return r
}

// IsText reports whether the chosen format is the one for people at a terminal.
func (f *Flags) IsText() bool { return f.output.Format() == cli.Text }

// belowProgress takes the live display off the screen before it writes.
type belowProgress struct {
	r *WorkflowReport
	w io.Writer
}

func (b belowProgress) Write(data []byte) (int, error) {
	if b.r.progress == nil {
		return b.w.Write(data)
	}
	return b.r.progress.above(b.w).Write(data)
}

// StartStep begins a step, which may still be running.
func (r *WorkflowReport) StartStep(step report.Step) error {
	return cmp.Or(r.printer.startStep(step), r.buffer.Flush())
}

// OpenJob begins the job of the current step, with a live display if stderr is a terminal.
func (r *WorkflowReport) OpenJob(head Head) {
	r.addNode, r.progress = r.printer.openJob(head), newProgress(r.stderr, head)
	if r.live {
		r.progress.start()
	}
}

// Running tells the live display which nodes of the open job are busy, and with what.
func (r *WorkflowReport) Running(nodes []NodeProgress) { r.progress.update(nodes) }

// Node adds a result of the open job.
func (r *WorkflowReport) Node(id string, node report.Node) error {
	r.progress.finish(id, node.Status)
	return cmp.Or(r.addNode(id, shownAs(r.format, node)), r.buffer.Flush())
}

// EndStep completes the current step with its last known state.
func (r *WorkflowReport) EndStep(step report.Step) error {
	if r.progress != nil {
		r.progress.stop()
	}
	r.progress, r.addNode = nil, nil
	return cmp.Or(r.printer.endStep(step), r.buffer.Flush())
}

// End completes the report, and returns the exit code that follows from it.
func (r *WorkflowReport) End(workflow report.Workflow, steps []report.Step) (cli.Code, error) {
	return workflowCode(workflow, steps, r.exitCode), cmp.Or(r.printer.end(workflow, steps), r.buffer.Flush())
}

// workflowCode follows the steps, and not their nodes: a step may allow some to fail.
func workflowCode(workflow report.Workflow, steps []report.Step, changesCount bool) cli.Code {
	code := cli.OK
	for _, step := range steps {
		switch {
		case step.Status == report.StepFailed:
			code = cli.Worst(code, failureCode(step))
		case isChange(step) && changesCount:
			code = cli.Worst(code, cli.Changes)
		}
	}
	switch {
	case workflow.Status == report.JobRunning || workflow.Status == report.JobPaused:
		return cli.Unknown
	case workflow.Status == report.JobCancelled, workflow.Status != report.JobSucceeded && (code == cli.OK || code == cli.Changes):
		return cli.Failed
	}
	return code
}

// failureCode is Incomplete for a step that failed only because nodes were not reached.
func failureCode(step report.Step) cli.Code {
	worst := cli.OK
	for status, count := range step.Counts {
		if count > 0 {
			worst = cli.Worst(worst, infoOf(status).code)
		}
	}
	if worst == cli.Incomplete && step.Counts[report.NodeUnreachable]+step.Counts[report.NodeInterrupted] > 0 {
		return cli.Incomplete
	}
	return cli.Failed
}

func isChange(step report.Step) bool {
	return step.Status == report.StepChanged || step.Status == report.StepUnknown
}

func stepStyle(status report.StepStatus) console.Style {
	switch status {
	case report.StepUnknown:
		return console.Cyan
	case report.StepBlocked:
		return console.Magenta
	case report.StepSkipped:
		return console.Faint
	default:
		return infoOf(report.NodeStatus(status)).style
	}
}

// DescribeStep says what a step does, such as "salt.state web on role:web".
func DescribeStep(step report.Step) string {
	words := []string{step.Function}
	switch {
	case len(step.Applies) > 0:
		words = append(words, strings.Join(step.Applies, ", "))
	case step.Name != step.ID:
		words = append(words, step.Name)
	}
	if step.Target != "" {
		words = append(words, "on", step.Target)
	}
	const width = 200
	if text := []rune(strings.Join(words, " ")); len(text) > width {
		return string(text[:width]) + "..."
	}
	return strings.Join(words, " ")
}

func workflowSubject(workflow report.Workflow) string {
	if workflow.DryRun {
		return fmt.Sprintf("Dry run %s of %s", workflow.ID, workflow.SLS)
	}
	return fmt.Sprintf("Workflow %s (%s)", workflow.ID, workflow.SLS)
}

// stepOrder is the order in which steps are counted.
var stepOrder = []report.StepStatus{
	report.StepOK, report.StepChanged, report.StepUnknown, report.StepRunning, report.StepPending, report.StepSkipped, report.StepBlocked, report.StepFailed,
}

func countSteps(steps []report.Step) map[report.StepStatus]int {
	counts := map[report.StepStatus]int{}
	for _, step := range steps {
		counts[step.Status]++
	}
	return counts
}

func workflowSummary(workflow report.Workflow, steps []report.Step, style textStyle) string {
	summary := style.Paint(console.Bold, console.Line(workflowSubject(workflow)+" "+outcomeOf(workflow.Job)+"."))
	if len(steps) == 0 {
		return summary + " It has no steps."
	}
	var parts []string
	counts := countSteps(steps)
	for _, status := range stepOrder {
		if counts[status] > 0 {
			parts = append(parts, style.Paint(stepStyle(status), fmt.Sprintf("%d %s", counts[status], style.label(string(status)))))
		}
	}
	return fmt.Sprintf("%s %s: %s.", summary, console.Count(len(steps), "step"), strings.Join(parts, ", "))
}

func durationMS(step report.Step) float64 {
	if step.Started.IsZero() || step.Finished.IsZero() {
		return 0
	}
	return float64(step.Finished.Sub(step.Started).Microseconds()) / 1000
}
