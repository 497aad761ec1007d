package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kmaster/internal/ui/console"
)

// Candidate is a word that the shell may offer.
type Candidate struct{ Word, About string }

// Source lists the candidates for an argument or a flag. The flags of cmd are filled as they would be for a run.
type Source func(cmd *cobra.Command) ([]Candidate, error)

// Words returns candidates that need no description.
func Words(words []string) []Candidate {
	candidates := make([]Candidate, len(words))
	for i, word := range words {
		candidates[i].Word = word
	}
	return candidates
}

// CompleteArgument has source complete the first argument of cmd, or all if its usage line ends in "...]".
func CompleteArgument(cmd *cobra.Command, source Source) {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 && !strings.HasSuffix(cmd.Use, "...]") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return source.offer(cmd, args, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// CompleteFlag has source complete a flag, if cmd has it.
func CompleteFlag(cmd *cobra.Command, name string, source Source) {
	register(cmd, name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return source.offer(cmd, nil, typed), cobra.ShellCompDirectiveNoFileComp
	})
}

func register(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails if there is no such flag, or the flag has its completion
}

// offer says nothing of errors, which would land in the middle of what the user is typing. Names come from files and
// from nodes, so it leaves out any that a shell would read as more than one plain word.
func (s Source) offer(cmd *cobra.Command, given []string, typed string) (lines []string) {
	if fillFlags(cmd, flagNamesOf(cmd.Root())) != nil {
		return nil
	}
	candidates, err := s(cmd)
	if err != nil {
		return nil
	}
	plain, seen := regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:@+-]*$`), map[string]bool{}
	for _, word := range given {
		seen[word] = true
	}
	for _, c := range candidates {
		if strings.HasPrefix(c.Word, typed) && plain.MatchString(c.Word) && !seen[c.Word] {
			seen[c.Word] = true
			lines = append(lines, cobra.CompletionWithDesc(c.Word, console.Line(c.About)))
		}
	}
	return lines
}

// attachCompletion derives from each command's help what it has not said itself: the placeholders in its usage line
// and in those of its flags tell what they take.
func attachCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	files := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	for _, cmd := range AllCommands(root) {
		switch _, arguments, _ := strings.Cut(cmd.Use, " "); strings.Trim(strings.Split(arguments, " ")[0], "[.]") {
		case "SLS":
			if cmd.ValidArgsFunction == nil {
				CompleteArgument(cmd, slsNames)
			}
		case "FILE":
			cmd.ValidArgsFunction = files
		case "DIR", "BASE":
			cmd.ValidArgsFunction = folders
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			placeholder, _ := pflag.UnquoteUsage(flag)
			switch words, isChoice := flag.Value.(*choice); {
			case isChoice:
				register(cmd, flag.Name, cobra.FixedCompletions(words.allowed, cobra.ShellCompDirectiveNoFileComp))
			case placeholder == "file" || placeholder == "path":
				register(cmd, flag.Name, files)
			case placeholder == "folder":
				register(cmd, flag.Name, folders)
			case placeholder == "bundle":
				CompleteFlag(cmd, flag.Name, slsNames)
			case placeholder == "role" || placeholder == "provider":
				CompleteFlag(cmd, flag.Name, MatrixNames(placeholder))
			}
		})
	}
}
