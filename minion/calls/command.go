package calls

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
	"kmaster/minion/system/process"
	"kmaster/minion/system/shell"
)

// defaultTimeout bounds a command in a template, which has no state whose limit would apply.
const defaultTimeout = 10 * time.Minute

func (n *Node) commandFunctions() map[string]function {
	answering := func(defaults commandArguments, answer func(process.Result) value.Value) function {
		return func(ctx context.Context, args jinja.Args) (value.Value, error) {
			result, err := n.run(ctx, defaults, args.Keywords)
			given := answer(result)
			if _, isCode := given.(int); !isCode && err == nil && max(len(result.Stdout), len(result.Stderr)) > process.MaxOutput {
				err = fmt.Errorf("the output is past the limit of %d MiB for captured output", process.MaxOutput>>20)
			}
			return given, err
		}
	}
	stdout := func(r process.Result) value.Value { return r.Stdout }
	return map[string]function{
		"cmd.run":        answering(commandArguments{merged: true}, stdout),
		"cmd.shell":      answering(commandArguments{merged: true, inShell: true}, stdout),
		"cmd.run_stdout": answering(commandArguments{}, stdout),
		"cmd.run_stderr": answering(commandArguments{}, func(r process.Result) value.Value { return r.Stderr }),
		"cmd.retcode":    answering(commandArguments{merged: true}, func(r process.Result) value.Value { return r.Code }),
		"cmd.run_all": answering(commandArguments{}, func(r process.Result) value.Value {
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
	shell.Invocation
	Line        value.Value `arg:"cmd,required"`
	PythonShell *bool       `arg:"python_shell"`
	IgnoreCode  bool        `arg:"ignore_retcode"`
	Raise       bool        `arg:"raise_err"`

	merged, inShell bool // what the function does unless the call says otherwise
}

// process returns what to run. As in Salt there is no shell unless the call asks for one, so a $ or a ; stays text.
func (a *commandArguments) process() (process.Command, error) {
	inShell := a.inShell || a.Shell != ""
	if a.PythonShell != nil {
		inShell = *a.PythonShell
	}
	words, err := arguments.Scalars(a.Line)
	if err == nil && inShell && len(words) == 1 {
		return a.Command(words[0]), nil
	}
	if _, isList := value.AsSequence(a.Line); err == nil && !isList {
		words, err = shell.Split(words[0])
	}
	if err == nil && len(words) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return process.Command{}, &arguments.Error{Name: "cmd", Err: err}
	}
	return a.Program(words...), nil
}

func (n *Node) run(ctx context.Context, given commandArguments, keywords *value.Dict) (process.Result, error) {
	given.Timeout = defaultTimeout
	if err := arguments.Bind(&given, nil, keywords); err != nil {
		return process.Result{}, err
	}
	command, err := given.process()
	if err != nil {
		return process.Result{}, err
	}
	command.MergeOutput = given.merged
	result, err := given.Run(ctx, n.host.Run, command)
	if errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%w; for a command line that needs a shell, use cmd.shell or python_shell=True", err)
	}
	if given.HideOutput {
		result.Stdout, result.Stderr = "", ""
	}
	if err == nil && (result.TimedOut || (given.Raise && !given.IgnoreCode)) {
		err = result.Err("the command")
	}
	if !given.IgnoreCode {
		shell.NoteExit(ctx, result.Code)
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
