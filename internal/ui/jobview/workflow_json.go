package jobview

import (
	"bufio"
	"fmt"
	"io"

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
	p.steps++
	if p.steps > 1 {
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
	key, _ := p.asState(step)
	err := p.steps.key(key)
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
	_, state := p.asState(step)
	p.count++
	return appendMembers(p.w, struct {
		report.SaltState
		Changes any    `json:"changes,omitempty"` // hides the state's, as they have been written
		Job     string `json:"__jid__,omitempty"`
	}{SaltState: state, Job: step.Job}, stepIndent+"  ")
}

func (p *workflowSalt) asState(step report.Step) (key string, result report.SaltState) {
	status := report.StateStatus(step.Status)
	if step.IsOpen() {
		status = report.Unknown
	}
	return report.State{
		ID: step.ID, SLS: step.SLS, Function: step.Function, Name: step.Name, Status: status, Comment: step.Comment,
		Started: step.Started, DurationMS: durationMS(step),
	}.Salt(p.count, p.dryRun)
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
