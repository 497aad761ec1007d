package jobview

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
)

// workflowText shows each step as it starts, its nodes as an apply shows them, and then how it ended.
type workflowText struct {
	w              *bufio.Writer
	style          textStyle
	started, steps int

	job     *textPrinter // nil unless the step has a job
	printed bytes.Buffer // by job, to be indented
}

func (p *workflowText) startStep(step report.Step) error {
	p.started++
	title := fmt.Sprintf("Step %d of %d: %s", p.started, p.steps, console.Line(step.ID))
	_, err := fmt.Fprintln(p.w, p.style.Paint(console.Bold, title), p.style.Paint(console.Faint, "("+console.Line(DescribeStep(step))+")"))
	return err
}

func (p *workflowText) openJob(head Head) func(string, report.Node) error {
	p.job = newText(bufio.NewWriter(&p.printed), head, p.style.Painter, p.style.verbose)
	return func(id string, node report.Node) error {
		err := p.job.node(id, node)
		p.indentPrinted()
		return err
	}
}

func (p *workflowText) indentPrinted() {
	_ = p.job.w.Flush() // into memory
	for line := range strings.Lines(p.printed.String()) {
		if line != "\n" {
			fmt.Fprint(p.w, "  ", line)
		}
	}
	p.printed.Reset()
}

func (p *workflowText) endStep(step report.Step) error {
	line := "  Step " + p.style.Paint(stepStyle(step.Status), p.style.label(string(step.Status)))
	if p.job != nil {
		p.job.printGroups()
		p.indentPrinted()
		p.job = nil
	}
	if step.Job != "" {
		line += p.style.Paint(console.Faint, " (job "+console.Line(step.Job)+")")
	}
	if step.Comment != "" {
		line += ": " + strings.ReplaceAll(console.Text(strings.TrimRight(step.Comment, "\n")), "\n", "\n    ")
	}
	_, err := fmt.Fprint(p.w, line, "\n\n")
	return err
}

func (p *workflowText) end(workflow report.Workflow, steps []report.Step) error {
	if workflow.Error != "" {
		fmt.Fprintf(p.w, "%s %s\n\n", p.style.Paint(console.Red, "error:"), console.Text(workflow.Error))
	}
	_, err := fmt.Fprintln(p.w, workflowSummary(workflow, steps, p.style))
	return err
}
