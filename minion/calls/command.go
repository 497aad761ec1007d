package calls

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kmaster/internal/jinja"
	"kmaster/internal/value"
	"kmaster/minion/process"
	"kmaster/minion/shell"
	"kmaster/minion/state"
)

// defaultTimeout bounds a command in a template, which has no state whose limit would apply.
const defaultTimeout = 10 * time.Minute

func (n *Node) commandFunctions() map[string]function {
	answering := func(mergeOutput bool, answer func(process.Result) value.Value) function {
		return func(ctx context.Context, args jinja.Args) (value.Value, error) {
			result, err := n.run(ctx, args, mergeOutput)
			given := answer(result)
			if _, isCode := given.(int); !isCode && err == nil && max(len(result.Stdout), len(result.Stderr)) > process.MaxOutput {
				err = fmt.Errorf("the output is past the limit of %d MiB for captured output", process.MaxOutput>>20)
			}
			return given, err
		}
	}
	stdout := func(r process.Result) value.Value { return r.Stdout }
	return map[string]function{
		"cmd.run":        answering(true, stdout),
		"cmd.shell":      answering(true, stdout),
		"cmd.run_stdout": answering(false, stdout),
		"cmd.run_stderr": answering(false, func(r process.Result) value.Value { return r.Stderr }),
		"cmd.retcode":    answering(false, func(r process.Result) value.Value { return r.Code }),
		"cmd.run_all": answering(false, func(r process.Result) value.Value {
			return value.NewDict("retcode", r.Code, "stdout", r.Stdout, "stderr", r.Stderr)
		}),
		"cmd.which": onPath(func(name string) (value.Value, error) {
			if found := n.which(name); found != "" {
				return found, nil
			}
			return nil, nil
		}),
		"cmd.has_exec": onPath(func(name string) (value.Value, error) { return n.which(name) != "", nil }),
	}
}

type commandArguments struct {
	shell.Options
	Command []string      `arg:"cmd,required"`
	Stdin   string        `arg:"stdin"`
	Group   string        `arg:"group"`
	Timeout time.Duration `arg:"timeout"`
	Strip   bool          `arg:"rstrip"`
	Raise   bool          `arg:"raise_err"`
}

// aboutLogging only affects what Salt logs, or how it starts the same command.
var aboutLogging = []value.Value{"output_loglevel", "ignore_retcode", "python_shell", "use_vt", "quiet"}

func (n *Node) run(ctx context.Context, args jinja.Args, mergeOutput bool) (process.Result, error) {
	keywords, positional := args.Keywords.Copy(), []string{"cmd", "cwd", "stdin", "runas"}
	if len(args.Positional) > len(positional) {
		return process.Result{}, errors.New("give the arguments after runas by name")
	}
	for i, v := range args.Positional {
		keywords.Set(positional[i], v)
	}
	given := commandArguments{Timeout: defaultTimeout, Strip: true}
	rest, err := state.Decode(&given, keywords)
	if err != nil {
		return process.Result{}, err
	}
	for key := range rest.All() {
		if !slices.Contains(aboutLogging, key) {
			return process.Result{}, fmt.Errorf("the argument %s is not supported", value.Str(key))
		}
	}
	command := given.Program(given.Command...)
	if len(given.Command) == 1 {
		command = given.Options.Command(given.Command[0])
	}
	command.Stdin, command.Group, command.Timeout, command.MergeOutput = given.Stdin, given.Group, given.Timeout, mergeOutput
	result, err := n.host.Run(ctx, command)
	if err == nil && (result.TimedOut || given.Raise) {
		err = result.Err("the command")
	}
	if given.Strip {
		result.Stdout, result.Stderr = strings.TrimRight(result.Stdout, " \t\r\n"), strings.TrimRight(result.Stderr, " \t\r\n")
	}
	return result, err
}

// which looks in the usual folders too, as Salt does, since a service's PATH may be short.
func (n *Node) which(name string) string {
	folders := append(filepath.SplitList(os.Getenv("PATH")), "/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin")
	if path.IsAbs(name) {
		folders = []string{"/"}
	}
	for _, folder := range folders {
		candidate := path.Join(folder, name)
		if info, err := n.host.View().Stat(candidate); err == nil && info.IsFile() && info.Mode&0o111 != 0 {
			return candidate
		}
	}
	return ""
}
