package doc

import (
	"fmt"
	"io"
	"strings"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/ui/cli"
	"kmaster/minion/call"
)

// ExecutionFunction is the description of a function that can be called.
type ExecutionFunction struct {
	TemplateFunction
	Summary   string `json:"summary"`
	ReadsOnly bool   `json:"reads_only"`
}

// callsAbout returns one execution function, those of a module, or with no topic all of them.
func callsAbout(topic string) (found []*funcs.Definition) {
	for _, name := range call.Functions().Names() {
		if module, _, _ := strings.Cut(name, "."); topic == "" || topic == module || strings.EqualFold(topic, name) {
			found = append(found, call.Functions().Lookup(name))
		}
	}
	return found
}

func writeCalls(w io.Writer, definitions []*funcs.Definition, topic, format string) error {
	var page strings.Builder
	var listed []Function
	var described []ExecutionFunction
	for _, d := range definitions {
		f := ExecutionFunction{describeTemplateFunction(d), d.Summary, d.Effect == funcs.Pure || d.Effect == funcs.ReadsHost}
		f.Pillar = funcs.PureFunctions().Has(d.Name)
		listed, described = append(listed, Function{Name: d.Name, Summary: d.Summary}), append(described, f)
		signature, rest, _ := strings.Cut(call.Describe(d), "\n  ")
		fmt.Fprintf(&page, "- `%s`\n  - %s\n", signature, strings.ReplaceAll(escapeMarkdown(rest), "\n  ", "\n  - "))
	}
	switch {
	case format == cli.JSON:
		return cli.WriteJSON(w, described)
	case format == "markdown":
		_, err := io.WriteString(w, page.String())
		return err
	case strings.EqualFold(definitions[0].Name, topic):
		_, err := fmt.Fprintln(w, call.Describe(definitions[0]))
		return err
	}
	return writeList(w, listed)
}
