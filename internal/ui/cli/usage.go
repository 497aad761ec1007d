package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kmaster/internal/base/suggest"
)

type usageError struct{ error }

// Usagef returns an error in how a command was called. It is printed with a pointer to the command's help.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// explainArguments makes wrong arguments usage errors, at every level. Left alone, cobra answers a misspelt
// subcommand with the help text and exit code 0.
func explainArguments(cmd *cobra.Command) {
	if cmd.HasSubCommands() {
		cmd.Args = refuseUnknownCommand
		if !cmd.Runnable() {
			cmd.RunE = askForCommand
		}
	} else if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if check(cmd, args) != nil {
				return Usagef("wrong number of arguments (%d); usage: %s%s", len(args), cmd.UseLine(), targetHint(cmd, args))
			}
			return nil
		}
	} else if strings.Contains(cmd.Use, "[SLS...]") {
		cmd.Args = refuseSaltArguments
	}
	for _, child := range cmd.Commands() {
		explainArguments(child)
	}
}

func targetHint(cmd *cobra.Command, args []string) string {
	if len(args) > 0 && cmd.Flags().ShorthandLookup("t") != nil {
		return "; --target chooses nodes"
	}
	return ""
}

func askForCommand(cmd *cobra.Command, _ []string) error {
	if !cmd.HasParent() {
		return cmd.Help()
	}
	return Usagef("%s needs a command: %s", cmd.Name(), strings.Join(commandNames(cmd), ", "))
}

func refuseUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := cmp.Or(saltCommandHint(cmd.Root().Name(), args), suggest.DidYouMean(args[0], commandNames(cmd)).String())
	if byPrefix := cmd.SuggestionsFor(args[0]); hint == "" && len(byPrefix) == 1 {
		hint = suggest.DidYouMean(byPrefix[0], byPrefix).String()
	}
	return Usagef("unknown command %q%s", args[0], hint)
}

func commandNames(cmd *cobra.Command) []string {
	var names []string
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			names = append(names, child.Name())
		}
	}
	return names
}

func explainFlagError(cmd *cobra.Command, err error) error {
	// In `kmaster aply --dry-run`, the fault is not the flag.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return refuseUnknownCommand(cmd, args)
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return Usagef("--%s: %s", bad.GetFlag().Name, describeBadValue(bad.GetFlag(), bad.GetValue(), bad.Unwrap()))
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError{err}
	}
	if unknown.GetSpecifiedShortnames() != "" {
		hint := saltHint("-" + unknown.GetSpecifiedName())
		if hint == "" && strings.Contains(cmd.Use, "FUNCTION [ARG") {
			hint = "; quote a command as one word, and put -- before an argument that starts with a dash"
		}
		return Usagef("%w%s", err, hint)
	}
	if hint := saltHint("--" + unknown.GetSpecifiedName()); hint != "" {
		return Usagef("%w%s", err, hint)
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if closest, ok := suggest.Closest(unknown.GetSpecifiedName(), names); ok {
		return Usagef("%w; did you mean --%s?", err, closest)
	}
	return usageError{err}
}
