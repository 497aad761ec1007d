package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/salt/funcs"
)

// CompleteFunction completes the function of a call, and then the names of its arguments.
func CompleteFunction(cmd *cobra.Command, registry func() funcs.Registry) {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		functions := registry()
		if len(args) == 0 {
			return Source(func(*cobra.Command) (candidates []Candidate, _ error) {
				for _, name := range functions.Names() {
					candidates = append(candidates, Candidate{name, functions.Lookup(name).Summary})
				}
				return candidates, nil
			}).offer(cmd, nil, typed), cobra.ShellCompDirectiveNoFileComp
		}
		var keywords []string
		if d := functions.Lookup(args[0]); d != nil {
			for _, p := range d.Signature().Parameters {
				if p.Used() && strings.HasPrefix(p.Name, typed) {
					keywords = append(keywords, p.Name+"=")
				}
			}
		}
		return keywords, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

// HasOtherCommand reports whether a function of Salt's is a command here, and so is not worth asking a node for.
func HasOtherCommand(function string, functions funcs.Registry) bool {
	return !functions.Has(function) && otherCommandFor(function) != ""
}

// ExplainCall makes a usage error of the refusal of a call, with the way forward if its words are a habit from Salt.
func ExplainCall(err error, words []string, functions funcs.Registry) error {
	switch {
	case functions.Has(words[0]):
		asksForTest := slices.ContainsFunc(words[1:], func(word string) bool { return strings.HasPrefix(word, "test=") })
		if asksForTest && !slices.Contains(functions.Lookup(words[0]).Signature().Names(), "test") {
			return Usagef("%w%s", err, saltHint("test="))
		}
	case otherCommandFor(words[0]) != "":
		return Usagef("there is no function %q; for Salt's %[1]s, use %s", words[0], otherCommandFor(words[0]))
	case len(words) > 1 && functions.Has(words[1]) && !saltFunction.MatchString(words[0]):
		return Usagef("%.80q is not a function; --target chooses nodes", words[0])
	}
	return usageError{err}
}
