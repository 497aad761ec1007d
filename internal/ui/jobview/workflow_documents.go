package jobview

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

// workflowMarkdown writes a report that fits a pull-request comment. Failed steps come first.
type workflowMarkdown struct {
	w     *bufio.Writer
	style textStyle
	share int // bytes for the nodes of one step

	job            *markdownPrinter // nil unless the step has a job
	failed, others []markup.Block
}

func (*workflowMarkdown) startStep(report.Step) error { return nil }

func (p *workflowMarkdown) openJob(head Head) func(string, report.Node) error {
	p.job = newMarkdown(p.w, head, p.style.verbose)
	return p.job.node
}

func (p *workflowMarkdown) endStep(step report.Step) error {
	heading := fmt.Sprintf("### Step %d, %s: %s\n\n%s\n", len(p.failed)+len(p.others)+1,
		markup.Code(step.ID), markup.Text(p.style.label(string(step.Status))), markup.Code(DescribeStep(step)))
	block := markup.Block{Name: step.ID, Brief: heading, Full: heading}
	if step.Comment != "" {
		block.Full += "\n" + markup.Fence("text", markup.Clip(step.Comment, leastShare/4))
	}
	if p.job != nil {
		p.job.keepWorst()
		if p.job.dropped > 0 {
			block.Full += fmt.Sprintf("\nThe results of %s are left out.\n", console.Count(p.job.dropped, "node"))
		}
		block.Full, p.job = markup.Fit(block.Full, p.job.blocks(p.share*3/4), len(block.Full)+p.share*7/8), nil
	}
	if step.Status == report.StepFailed {
		p.failed = append(p.failed, block)
	} else {
		p.others = append(p.others, block)
	}
	return nil
}

func (p *workflowMarkdown) end(workflow report.Workflow, steps []report.Step) error {
	head := "## " + markup.Text(workflowSummary(workflow, steps, p.style)) + "\n\n" + markup.Text(strings.Join(workflowFacts(workflow), ", ")) + "\n"
	if workflow.Error != "" {
		head += "\n**error**\n\n" + markup.Fence("text", markup.Clip(workflow.Error, leastShare/4))
	}
	_, err := p.w.WriteString(markup.Fit(head, slices.Concat(p.failed, p.others), markup.CommentLimit))
	return err
}

func workflowFacts(workflow report.Workflow) []string {
	facts := factsOf(workflow.Job)
	if workflow.Trigger != "" {
		facts = append(facts, "trigger "+workflow.Trigger)
	}
	return facts
}

// workflowHTML writes a row for each step, with a tile for the step and one for each of its nodes.
type workflowHTML struct {
	page  *markup.Page
	style textStyle
	rows  []markup.Row
	job   *grouping // nil unless the step has a job
}

func newWorkflowHTML(w *bufio.Writer, workflow report.Workflow, style textStyle) *workflowHTML {
	return &workflowHTML{page: markup.NewPage(w, workflowSubject(workflow)), style: style}
}

func (p *workflowHTML) startStep(step report.Step) error {
	p.rows = append(p.rows, markup.Row{Label: fmt.Sprintf("%d. %s", len(p.rows)+1, step.ID)})
	return nil
}

func (p *workflowHTML) openJob(head Head) func(string, report.Node) error {
	p.job = newGrouping(head, console.Painter{}, p.style.verbose)
	return func(id string, node report.Node) error {
		if p.job.add(id, node) {
			p.writeGroups()
		}
		return nil
	}
}

func (p *workflowHTML) writeGroups() {
	row, style := &p.rows[len(p.rows)-1], p.job.style
	for i, nodes := range worstFirst(p.job.take()) {
		tone := toneOf(infoOf(nodes.status).style)
		id := p.page.Add(markup.Panel{
			Title: row.Label + ": " + nodes.title(), Note: nodes.counts(style), Badge: markup.Badge{Text: style.label(string(nodes.status)), Tone: tone},
			Items: nodes.items(style), Open: i < unfoldedStates,
		})
		for _, node := range nodes.ids {
			row.Cells = append(row.Cells, markup.Cell{Text: node, Tone: tone, Panels: []markup.PanelID{id}})
		}
	}
}

func (p *workflowHTML) endStep(step report.Step) error {
	if p.job != nil {
		p.writeGroups()
		p.job = nil
	}
	row, badge := &p.rows[len(p.rows)-1], markup.Badge{Text: p.style.label(string(step.Status)), Tone: toneOf(stepStyle(step.Status))}
	item := markup.Item{Badge: badge, Title: DescribeStep(step), Text: step.Comment, Open: true}
	if step.Job != "" {
		item.Note = "job " + step.Job
	}
	id := p.page.Add(markup.Panel{Title: row.Label, Note: step.Function, Badge: badge, Items: []markup.Item{item}, Open: step.Status == report.StepFailed})
	row.Cells = slices.Insert(row.Cells, 0, markup.Cell{Text: "step: " + badge.Text, Tone: badge.Tone, Panels: []markup.PanelID{id}})
	return nil
}

func (p *workflowHTML) end(workflow report.Workflow, steps []report.Step) error {
	overview := markup.Overview{Facts: append([]string{outcomeOf(workflow.Job)}, workflowFacts(workflow)...), Grid: markup.Grid{Rows: p.rows}}
	if workflow.Error != "" {
		overview.Facts = slices.Insert(overview.Facts, 1, "error: "+workflow.Error)
	}
	counts := countSteps(steps)
	for _, status := range slices.Backward(stepOrder) {
		if counts[status] > 0 {
			overview.Counts = append(overview.Counts, markup.Badge{Text: fmt.Sprintf("%d %s", counts[status], p.style.label(string(status))), Tone: toneOf(stepStyle(status))})
		}
	}
	return p.page.Close(overview)
}

// workflowJUnit writes a suite for each node of each step, and last one with a case for each step.
type workflowJUnit struct {
	junit *junitPrinter
	step  string
	// faulty are the step's suites with a failure or an error. Only its end tells whether it allows those.
	faulty []junitSuite
}

func (p *workflowJUnit) startStep(step report.Step) error {
	p.step = step.ID
	return nil
}

func (p *workflowJUnit) openJob(head Head) func(string, report.Node) error {
	p.junit.style = newGrouping(head, console.Painter{}, false).style
	return func(id string, node report.Node) error {
		suite := p.junit.suiteOf(p.step+": "+id, node)
		if suite.Failures+suite.Errors == 0 {
			return p.junit.write(suite)
		}
		p.faulty = append(p.faulty, suite)
		return nil
	}
}

func (p *workflowJUnit) endStep(step report.Step) error {
	faulty := p.faulty
	p.faulty = nil
	for _, suite := range faulty {
		if step.Status == report.StepOK || isChange(step) {
			suite.allow()
		}
		if err := p.junit.write(suite); err != nil {
			return err
		}
	}
	return nil
}

func (p *workflowJUnit) end(workflow report.Workflow, steps []report.Step) error {
	suite, total := junitSuite{Name: console.Line(workflow.SLS)}, 0.0
	for _, step := range steps {
		total += durationMS(step)
		c := junitCase{Class: suite.Name, Name: console.Line(step.ID + " (" + DescribeStep(step) + ")"), Time: seconds(durationMS(step))}
		message := &junitMessage{Message: console.Text(cmp.Or(step.Comment, string(step.Status)))}
		switch {
		case step.Status == report.StepFailed:
			c.Failure, suite.Failures = message, suite.Failures+1
		case step.Status == report.StepSkipped || step.Status == report.StepBlocked || step.IsOpen():
			c.Skipped, suite.Skipped = message, suite.Skipped+1
		default:
			c.Output = console.Text(step.Comment)
		}
		suite.Cases = append(suite.Cases, c)
	}
	suite.Time = seconds(total)
	return cmp.Or(p.junit.write(suite), p.junit.end(workflow.Job, nil))
}
