// Package cli runs a program's commands: it gives them their settings and their completion, and turns their errors
// into messages and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/grpclog"

	"kmaster/internal/base/logs"
	"kmaster/internal/ui/console"
)

// Main prepares root, runs it and returns the exit code. The command's context ends on the first SIGINT or SIGTERM;
// a second one kills the process.
func Main(root *cobra.Command, envPrefix string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	Prepare(root, envPrefix)
	releaseHeap := func() {}
	defer func() { releaseHeap() }()
	configure := root.PersistentPreRunE
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		releaseHeap = tuneHeap(cmd)
		return configure(cmd, args)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if errors.Is(err, context.Canceled) && CodeOf(err) == Failed {
		err = errors.New("interrupted")
	}
	printError(cmd, err)
	return int(CodeOf(err))
}

// Prepare gives root the flags and commands that both programs have. Before a command runs, each flag that was not
// given is then filled from the variable envPrefix_FLAG_NAME or else from the --config file, and slog is set up.
func Prepare(root *cobra.Command, envPrefix string) {
	annotate(root, prefixAnnotation, envPrefix)
	var level, format string
	flags := root.PersistentFlags()
	flags.String(configFlag, "", "read settings from this YAML `file`")
	AddChoice(flags, &level, "log-level", "least severe `level` to log", "info", "debug", "warn", "error")
	AddChoice(flags, &format, "log-format", "`format` of the log on stderr", "text", "json")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case cmd.Name() == cobra.ShellCompRequestCmd:
			attachCompletion(root)
			return startLogging(io.Discard, level, format)
		case cmd == root || cmd.Annotations[builtInAnnotation] != "": // help must not depend on the settings being right
			return nil
		}
		known := flagNamesOf(root)
		if err := checkVariables(cmd, known); err != nil {
			return err
		}
		if err := fillFlags(cmd, known); err != nil {
			return err
		}
		return startLogging(cmd.ErrOrStderr(), level, format)
	}
	root.Version = version()
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(explainFlagError)
	addCompletionCommand(root)
	explainArguments(root)
	addHelpCommand(root)
}

func annotate(cmd *cobra.Command, key, text string) {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[key] = text
}

// AllCommands lists root and the commands at any depth below it.
func AllCommands(root *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{root}
	for _, child := range root.Commands() {
		all = append(all, AllCommands(child)...)
	}
	return all
}

func startLogging(w io.Writer, levelName, format string) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(levelName)); err != nil {
		return err
	}
	slog.SetDefault(logs.New(w, level, format == "json"))
	grpclog.SetLoggerV2(logs.ForGRPC(slog.Default()))
	return nil
}

func printError(cmd *cobra.Command, err error) {
	if exit, ok := errors.AsType[*exitError](err); err == nil || ok && exit.cause == nil {
		return
	}
	w := cmd.ErrOrStderr()
	fmt.Fprintln(w, console.PainterFor(w).Paint(console.Red, cmd.Root().Name()+":"), console.Text(err.Error()))
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(w, "See '%s --help'.\n", cmd.CommandPath())
	}
}

// Warn tells the user of something that does not stop the command.
func Warn(cmd *cobra.Command, message string) {
	w := cmd.ErrOrStderr()
	fmt.Fprintln(w, console.PainterFor(w).Paint(console.Yellow, "warning:"), console.Line(message))
}

// Note tells the user something that is not the command's result.
func Note(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), console.Line(fmt.Sprintf(format, args...)))
}
