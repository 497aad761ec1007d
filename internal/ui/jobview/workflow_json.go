package jobview

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/cli"
)

// workflowJSON writes `steps`, each with the `nodes` of a job's report. As there, what is known last comes last.
type workflowJSON struct {
	w     *bufio.Writer
	job   jsonPrinter
	steps int
}

const stepIndent = "    "

func newWorkflowJSON(w *bufio.Writer) *workflowJSON {
	fmt.Fprint(w, "{\n  \"steps\": [")
	return &workflowJSON{w: w}
}

func (p *workflowJSON) startStep(report.Step) error {
	if p.steps++; p.steps > 1 {
		fmt.Fprint(p.w, ",")
	}
	p.job = jsonPrinter{w: p.w, nodes: object{w: p.w, indent: stepIndent + "  "}}
	_, err := p.w.WriteString("\n" + stepIndent + "{\n" + stepIndent + "  \"nodes\": ")
	return err
}

func (p *workflowJSON) openJob(head Head) func(string, report.Node) error {
	p.job.call = head.Call
	return p.job.node
}

func (p *workflowJSON) endStep(step report.Step) error {
	p.job.nodes.close()
	return appendMembers(p.w, step, stepIndent)
}

func (p *workflowJSON) end(workflow report.Workflow, _ []report.Step) error {
	if p.steps > 0 {
		fmt.Fprint(p.w, "\n  ")
	}
	fmt.Fprint(p.w, "]")
	if err := appendMembers(p.w, workflow, ""); err != nil {
		return err
	}
	return p.w.WriteByte('\n')
}

// appendMembers ends an object that has a member already with those of a struct.
func appendMembers(w *bufio.Writer, v any, indent string) error {
	data, err := report.JSON(v, indent)
	if err == nil {
		_, err = w.WriteString("," + string(data[1:]))
	}
	return err
}

// workflowSalt writes what `salt-run state.orchestrate --out json` does.
type workflowSalt struct {
	w      *bufio.Writer
	stderr io.Writer
	dryRun bool
	steps  object
	count  int
	job    *saltPrinter // nil unless the step has a job
}

func newWorkflowSalt(w *bufio.Writer, dryRun bool, stderr io.Writer) *workflowSalt {
	fmt.Fprint(w, "{\n  \"data\": {\n    \"kmaster_master\": ")
	return &workflowSalt{w: w, stderr: stderr, dryRun: dryRun, steps: object{w: w, indent: stepIndent}}
}

func (p *workflowSalt) startStep(step report.Step) error {
	module, function, _ := strings.Cut(step.Function, ".")
	err := p.steps.key(strings.Join([]string{module, step.ID, step.Name, function}, "_|-"))
	fmt.Fprint(p.w, "{\n"+stepIndent+stepIndent+`"changes": {`)
	return err
}

func (p *workflowSalt) openJob(head Head) func(string, report.Node) error {
	if !head.Command && !head.Call {
		fmt.Fprint(p.w, `"out": "highstate", `)
	}
	fmt.Fprint(p.w, `"ret": `)
	p.job = newSalt(p.w, head, p.stderr)
	return p.job.node
}

func (p *workflowSalt) endStep(step report.Step) error {
	if p.job != nil {
		p.job.nodes.close()
		p.job = nil
	}
	fmt.Fprint(p.w, "}")
	var result *bool // null for what has not been done
	switch step.Status {
	case report.StepOK:
		result = new(true)
	case report.StepChanged:
		if !p.dryRun {
			result = new(true)
		}
	case report.StepFailed, report.StepBlocked:
		result = new(false)
	default:
	}
	start := ""
	if !step.Started.IsZero() {
		start = step.Started.UTC().Format("15:04:05.000000")
	}
	p.count++
	return appendMembers(p.w, struct {
		ID       string  `json:"__id__"`
		RunNum   int     `json:"__run_num__"`
		SLS      string  `json:"__sls__"`
		Job      string  `json:"__jid__,omitempty"`
		Name     string  `json:"name"`
		Result   *bool   `json:"result"`
		Comment  string  `json:"comment"`
		Start    string  `json:"start_time,omitempty"`
		Duration float64 `json:"duration"`
	}{step.ID, p.count - 1, step.SLS, step.Job, step.Name, result, step.Comment, start, durationMS(step)}, stepIndent+"  ")
}

func (p *workflowSalt) end(workflow report.Workflow, steps []report.Step) error {
	p.steps.close()
	retcode := 0
	if workflowCode(workflow, steps, false) != cli.OK {
		retcode = 1
	}
	_, err := fmt.Fprintf(p.w, "\n  },\n  \"outputter\": \"highstate\",\n  \"retcode\": %d\n}\n", retcode)
	return err
}
