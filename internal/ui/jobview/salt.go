package jobview

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
)

// saltPrinter writes what `salt '*' state.apply --out json --static` does.
type saltPrinter struct {
	w      *bufio.Writer
	nodes  object
	dryRun bool
	stderr io.Writer // for warnings, which have no place in Salt's shape
}

type saltState struct {
	ID       string         `json:"__id__"`
	RunNum   int            `json:"__run_num__"`
	SLS      string         `json:"__sls__"`
	Name     string         `json:"name"`
	Result   *bool          `json:"result"`
	Comment  string         `json:"comment"`
	Changes  report.Changes `json:"changes"`
	Start    string         `json:"start_time,omitempty"`
	Duration float64        `json:"duration"`
}

func newSalt(w *bufio.Writer, dryRun bool, stderr io.Writer) *saltPrinter {
	return &saltPrinter{w: w, nodes: object{w: w}, dryRun: dryRun, stderr: stderr}
}

func (p *saltPrinter) node(id string, node report.Node) error {
	for _, warning := range node.Warnings {
		fmt.Fprintln(p.stderr, "warning:", console.Line(id+": "+warning.Error()))
	}
	problems := make([]string, len(node.Errors))
	for i, problem := range node.Errors {
		problems[i] = problem.Error()
	}
	ranToItsEnd := node.Status == report.NodeOK || node.Status == report.NodeChanged || node.Status == report.NodeFailed
	switch {
	case len(node.States) == 0 && !ranToItsEnd:
		return p.nodes.add(id, fmt.Sprintf("Minion did not return. [%s]", node.Status))
	case len(node.States) == 0 && len(problems) > 0:
		return p.nodes.add(id, problems)
	case !ranToItsEnd:
		problems = append(problems, fmt.Sprintf("The run ended as %s.", node.Status))
	}

	if err := p.nodes.key(id); err != nil {
		return err
	}
	states := object{w: p.w, indent: "  "}
	defer states.close()
	for i, state := range node.States {
		module, function, _ := strings.Cut(state.Function, ".")
		err := states.add(strings.Join([]string{module, state.ID, state.Name, function}, "_|-"), saltState{
			ID: state.ID, RunNum: i, SLS: state.SLS, Name: state.Name, Result: p.result(state.Status),
			Comment: state.Comment, Changes: changesOf(state), Start: timeOfDay(state.Started), Duration: state.DurationMS,
		})
		if err != nil {
			return err
		}
	}
	if len(problems) == 0 {
		return nil
	}
	// A script that checks every result must see this node fail. The key is Salt's for a failure of no one state.
	return states.add("no_|-states_|-states_|-None", saltState{
		ID: "states", RunNum: len(node.States), Name: "states", Result: new(false),
		Comment: strings.Join(problems, "\n"), Changes: report.Changes{},
	})
}

func timeOfDay(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("15:04:05.000000")
}

// result is null for what has not been done.
func (p *saltPrinter) result(status report.StateStatus) *bool {
	if status == report.Unknown || status == report.Skipped || status == report.Changed && p.dryRun {
		return nil
	}
	return new(status == report.OK || status == report.Changed)
}

func (p *saltPrinter) end(job report.Job, _ statusCounts) error {
	// Salt's shape for a run that fails outside its states, under a key that can be no node's ID.
	if job.Error != "" {
		if err := p.nodes.add("(job)", []string{job.Error}); err != nil {
			return err
		}
	}
	p.nodes.close()
	return p.w.WriteByte('\n')
}
