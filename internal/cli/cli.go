// Package cli runs a program's commands: it gives them their settings, and turns their errors into messages and
// exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/grpclog"

	"kmaster/internal/console"
	"kmaster/internal/logs"
)

// Main runs root and returns the exit code. Before a command runs, each flag that was not given is filled from
// the variable envPrefix_FLAG_NAME or else from the --config file, and slog's default logger is set up.
// The command's context ends on the first SIGINT or SIGTERM; a second one kills the process.
func Main(root *cobra.Command, envPrefix string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	flags := root.PersistentFlags()
	flags.String(configFlag, "", "read settings from this YAML `file`")
	level := addChoice(flags, "log-level", "", "least severe `level` to log", "info", "debug", "warn", "error")
	format := addChoice(flags, "log-format", "", "`format` of the log on stderr", "text", "json")
	var floor heapFloor
	defer floor.release()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		floor.raise(cmd)
		if err := fillFlags(cmd, envPrefix); err != nil {
			return err
		}
		return startLogging(cmd.ErrOrStderr(), level.chosen, format.chosen)
	}
	root.Version = Version()
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.InitDefaultCompletionCmd()
	root.SetFlagErrorFunc(explainFlagError)
	explainArguments(root)

	cmd, err := root.ExecuteContextC(ctx)
	if errors.Is(err, context.Canceled) && CodeOf(err) == Failed {
		err = errors.New("interrupted")
	}
	printError(cmd, err)
	return int(CodeOf(err))
}

// Version is the version that the Go toolchain stamped on this build, from the git tag or commit.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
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
