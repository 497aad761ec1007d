package jobview

import (
	"bufio"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
)

// jsonPrinter writes the report that scripts depend on. The job's own fields follow the nodes, since its status
// is known last.
type jsonPrinter struct {
	w     *bufio.Writer
	nodes object
	call  bool
}

func newJSON(w *bufio.Writer, head Head) *jsonPrinter {
	fmt.Fprint(w, "{\n  \"nodes\": ")
	return &jsonPrinter{w: w, nodes: object{w: w, indent: "  "}, call: head.Call}
}

func (p *jsonPrinter) node(id string, node report.Node) error {
	node.Errors = append(diag.List{}, node.Errors...)
	node.Warnings = append(diag.List{}, node.Warnings...)
	node.Orphans = append([]report.Orphan{}, node.Orphans...)
	if p.call && len(node.Return) == 0 {
		node.Return = []byte("null")
	}
	node.States = slices.Clone(node.States)
	if node.States == nil {
		node.States = []report.State{}
	}
	for i := range node.States {
		node.States[i].Changes = changesOf(node.States[i])
	}
	return p.nodes.add(id, node)
}

func (p *jsonPrinter) end(job report.Job, _ statusCounts) error {
	head, err := report.JSON(job, "")
	if err != nil {
		return err
	}
	p.nodes.close()
	_, err = p.w.WriteString("," + string(head[1:]) + "\n")
	return err
}

// changesOf never returns nil, which JSON would show as null.
func changesOf(state report.State) report.Changes {
	if state.Changes == nil {
		return report.Changes{}
	}
	return state.Changes
}

// object writes a JSON object one member at a time.
type object struct {
	w       *bufio.Writer
	indent  string // of the line on which the object starts
	started bool
}

func (o *object) key(name string) error {
	key, err := report.JSON(name, "")
	if err != nil {
		return err
	}
	opening := ",\n"
	if !o.started {
		opening, o.started = "{\n", true
	}
	_, err = o.w.WriteString(opening + o.indent + "  " + string(key) + ": ")
	return err
}

func (o *object) add(name string, v any) error {
	data, err := report.JSON(v, o.indent+"  ")
	if err != nil {
		return err
	}
	if err := o.key(name); err != nil {
		return err
	}
	_, err = o.w.Write(data)
	return err
}

func (o *object) close() {
	if o.started {
		fmt.Fprint(o.w, "\n"+o.indent+"}")
	} else {
		fmt.Fprint(o.w, "{}")
	}
}
