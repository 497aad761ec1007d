package doc

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/base/suggest"
	"kmaster/internal/ui/cli"
	"kmaster/minion/modules"
)

// Command returns kmaster doc.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doc [MODULE | FUNCTION]",
		Short:   "List the state functions, or show the arguments of one",
		Example: "  kmaster doc\n  kmaster doc file\n  kmaster doc file.managed",
		Args:    cobra.MaximumNArgs(1),
	}
	output := cli.AddOutput(cmd, "text", "json", "markdown")
	cli.CompleteArgument(cmd, func(*cobra.Command) ([]cli.Candidate, error) {
		return cli.Words(slices.Sorted(maps.Keys(modules.Catalog()))), nil
	})
	templates := cmd.Flags().Bool("templates", false, "describe the salt[...] functions of templates, and not the states")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		topic := strings.ToLower(strings.TrimSpace(strings.Join(args, "")))
		if *templates {
			return writeTemplateFunctions(cmd.OutOrStdout(), topic, output.Format())
		}
		functions, err := about(topic)
		switch {
		case err != nil:
			return err
		case output.IsJSON():
			return cli.WriteJSON(cmd.OutOrStdout(), functions)
		case output.Format() == "markdown":
			return writeMarkdown(cmd.OutOrStdout(), functions)
		case functions[0].Name == topic:
			return writeText(cmd.OutOrStdout(), functions[0])
		}
		return writeList(cmd.OutOrStdout(), functions)
	}
	return cmd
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
		return nil, fmt.Errorf("there is no state function or module %q%s", topic, suggest.DidYouMean(topic, known))
	}
	return found, nil
}
