package doc

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"kmaster/internal/salt/workflow"
	"kmaster/internal/ui/cli"
)

// stepsAbout returns one kind of step, or all of them for their module or for no topic.
func stepsAbout(topic string) (found []Function) {
	for _, d := range workflow.Definitions() {
		if module, _, _ := strings.Cut(d.Name, "."); topic == "" || topic == module || topic == d.Name {
			found = append(found, describeStep(d))
		}
	}
	return found
}

func describeStep(d workflow.Definition) Function {
	var refused []string
	for _, entry := range slices.Sorted(maps.Keys(d.Refused)) {
		refused = append(refused, strings.TrimSuffix(entry, "="))
	}
	return Function{
		Name: d.Name, Summary: d.Summary, Arguments: describe(d.Arguments()),
		Unsupported: describeUnsupported(refused), NoEffect: describeNoEffect(d.NoEffect),
	}
}

func stepNames() (names []string) {
	for _, d := range workflow.Definitions() {
		names = append(names, d.Name)
	}
	return names
}

func writeSteps(w io.Writer, steps []Function, topic, format string) error {
	switch {
	case format == cli.JSON:
		return cli.WriteJSON(w, steps)
	case format == cli.Text && steps[0].Name != topic:
		fmt.Fprintln(w, "Steps of a workflow, for kmaster run:")
		return writeList(w, steps)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range append(steps, describeStep(workflow.EveryStep())) {
		if format == cli.Text {
			writeStepText(table, f)
		} else {
			writeStepMarkdown(table, f)
		}
	}
	return table.Flush()
}

func writeStepText(w io.Writer, f Function) {
	fmt.Fprintf(w, "%s: %s\n\n", f.Name, f.Summary)
	for _, a := range f.Arguments {
		fmt.Fprintf(w, "  %s\t%s\n", a.title(), a.meaning())
	}
	fmt.Fprintf(w, "\nNot supported: %s.\n", strings.Join(f.Unsupported, ", "))
	for _, group := range f.NoEffect {
		fmt.Fprintf(w, "No effect: %s. %s\n", strings.Join(group.Arguments, ", "), group.Reason)
	}
	fmt.Fprintln(w)
}

func writeStepMarkdown(w io.Writer, f Function) {
	fmt.Fprintf(w, "## %s\n\n%s\n\n| Argument | Meaning |\n|---|---|\n", f.Name, escapeMarkdown(f.Summary))
	for _, a := range f.Arguments {
		fmt.Fprintf(w, "| `%s` | %s |\n", a.title(), escapeMarkdown(a.meaning()))
	}
	for _, group := range f.NoEffect {
		fmt.Fprintf(w, "| `%s` | No effect. %s |\n", strings.Join(group.Arguments, ", "), escapeMarkdown(group.Reason))
	}
	fmt.Fprintf(w, "\nNot supported: %s.\n\n", escapeMarkdown(strings.Join(f.Unsupported, ", ")))
}
