package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// builtInAnnotation marks cobra's own commands, which read no settings.
const builtInAnnotation = "built-in"

func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"completion": "  source <(%s completion bash)",
		"bash":       "  source <(%s completion bash)",
		"zsh":        "  source <(%s completion zsh)",
		"fish":       "  %s completion fish | source",
		"powershell": "  %s completion powershell | Out-String | Invoke-Expression",
	}
	for _, cmd := range AllCommands(child(root, "completion")) {
		cmd.Example = fmt.Sprintf(examples[cmd.Name()], root.Name())
		annotate(cmd, builtInAnnotation, "true")
		if !cmd.HasSubCommands() {
			CommandLineOnly(cmd, "no-descriptions")
		}
	}
}

func addHelpCommand(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help := child(root, "help")
	help.Example = "  " + root.Name() + " help apply"
	annotate(help, builtInAnnotation, "true")
	help.Args = func(_ *cobra.Command, args []string) error {
		found, rest, err := root.Find(args)
		if err != nil || !found.HasSubCommands() {
			return err
		}
		return refuseUnknownCommand(found, rest)
	}
}

func child(parent *cobra.Command, name string) *cobra.Command {
	found, _, err := parent.Find([]string{name})
	cobra.CheckErr(err)
	return found
}
