package jobview

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
)

// saltPrinter writes what `salt '*' state.apply --out json --static` does.
type saltPrinter struct {
	w      *bufio.Writer
	nodes  object
	dryRun bool
	call   bool
	stderr io.Writer // for warnings, which have no place in Salt's shape
}

func newSalt(w *bufio.Writer, head Head, stderr io.Writer) *saltPrinter {
	return &saltPrinter{w: w, nodes: object{w: w}, dryRun: head.DryRun, call: head.Call, stderr: stderr}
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
	case len(node.Return) > 0:
		for _, problem := range problems {
			fmt.Fprintln(p.stderr, "error:", console.Line(id+": "+problem))
		}
		return p.nodes.add(id, node.Return)
	case len(node.States) == 0 && !ranToItsEnd:
		return p.nodes.add(id, fmt.Sprintf("Minion did not return. [%s]", node.Status))
	case p.call && len(problems) > 0:
		return p.nodes.add(id, "ERROR: "+strings.Join(problems, "\n"))
	case p.call && len(node.States) == 0:
		return p.nodes.add(id, nil)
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
		if err := states.add(state.Salt(i, p.dryRun)); err != nil {
			return err
		}
	}
	if len(problems) == 0 {
		return nil
	}
	// A script that checks every result must see this node fail. The key is Salt's for a failure of no one state.
	return states.add("no_|-states_|-states_|-None", report.SaltState{
		ID: "states", RunNum: len(node.States), Name: "states", Result: new(false),
		Comment: strings.Join(problems, "\n"), Changes: report.Changes{},
	})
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
