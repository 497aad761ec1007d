package doc

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/base/suggest"
	"kmaster/internal/ui/cli"
	"kmaster/minion/call"
	"kmaster/minion/modules"
)

// Command returns kmaster doc.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doc [MODULE | FUNCTION]",
		Short:   "List the state and execution functions, or show the arguments of one",
		Example: "  kmaster doc\n  kmaster doc file\n  kmaster doc file.managed\n  kmaster doc pkg.version\n  kmaster doc --functions",
		Args:    cobra.MaximumNArgs(1),
	}
	output := cli.AddOutput(cmd, "text", "json", "markdown")
	cli.CompleteArgument(cmd, func(*cobra.Command) ([]cli.Candidate, error) {
		return cli.Words(slices.Concat(slices.Sorted(maps.Keys(modules.Catalog())), stepNames(), call.Functions().Names())), nil
	})
	templates := cmd.Flags().Bool("templates", false, "describe the salt[...] functions of templates, and not the states")
	onlyCalls := cmd.Flags().Bool("functions", false, "describe the execution functions of kmaster call, and not the states")
	cmd.MarkFlagsMutuallyExclusive("templates", "functions")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		topic := strings.ToLower(strings.TrimSpace(strings.Join(args, "")))
		if *templates {
			return writeTemplateFunctions(cmd.OutOrStdout(), topic, output.Format())
		}
		return write(cmd.OutOrStdout(), topic, output.Format(), *onlyCalls)
	}
	return cmd
}

// write describes the states that a topic names. Execution functions follow them in text, and otherwise are described
// only if there is no such state, so that the other formats have one shape.
func write(w io.Writer, topic, format string, onlyCalls bool) error {
	calls, steps := callsAbout(topic), stepsAbout(topic)
	if topic != "" && len(steps) > 0 && !onlyCalls {
		return writeSteps(w, steps, topic, format)
	}
	functions, err := about(topic)
	switch {
	case onlyCalls && len(calls) == 0:
		return fmt.Errorf("there is no execution function or module %q%s", topic, suggest.DidYouMean(topic, call.Functions().Names()))
	case onlyCalls, err != nil && len(calls) > 0:
		return writeCalls(w, calls, topic, format)
	case err != nil:
		return err
	case format == cli.JSON:
		return cli.WriteJSON(w, functions)
	case format == "markdown":
		return writeMarkdown(w, functions)
	case functions[0].Name == topic:
		err = writeText(w, functions[0])
	default:
		err = writeList(w, functions)
	}
	if err == nil && len(steps) > 0 {
		fmt.Fprintln(w)
		err = writeSteps(w, steps, topic, format)
	}
	if err != nil || len(calls) == 0 {
		return err
	}
	if _, err := fmt.Fprint(w, "\nExecution functions, for kmaster call:\n"); err != nil {
		return err
	}
	return writeCalls(w, calls, topic, format)
}

// about returns one function, those of a module, or with no topic all of them.
func about(topic string) ([]Function, error) {
	var found []Function
	var known []string
	for _, f := range Functions() {
		module, _, _ := strings.Cut(f.Name, ".")
		known = append(known, f.Name, module)
		if topic == "" || topic == module || topic == f.Name {
			found = append(found, f)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no function or module %q%s", topic, suggest.DidYouMean(topic, slices.Concat(known, stepNames(), call.Functions().Names())))
	}
	return found, nil
}
