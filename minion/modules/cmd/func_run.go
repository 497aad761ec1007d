package cmd

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/system/process"
)

// templateTimeout bounds a command in a template, which has no state whose limit would apply.
const templateTimeout = 10 * time.Minute

// commandFunc is cmd.run, and the functions that differ from it only in their defaults and in what they return.
type commandFunc struct {
	shell.Invocation
	Line        value.Value `arg:"cmd,required"`
	PythonShell *bool       `arg:"python_shell"`
	IgnoreCode  bool        `arg:"ignore_retcode"`
	Raise       bool        `arg:"raise_err"`

	merged, inShell bool // what the function does unless the call says otherwise
	answer          func(process.Result) value.Value
}

func stdoutOf(r process.Result) value.Value { return r.Stdout }
func stderrOf(r process.Result) value.Value { return r.Stderr }
func codeOf(r process.Result) value.Value   { return r.Code }

func everythingOf(r process.Result) value.Value {
	return value.NewDict("retcode", r.Code, "stdout", r.Stdout, "stderr", r.Stderr)
}

func (f *commandFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	result, err := f.execute(ctx, env.Host)
	if err != nil {
		return nil, err
	}
	answer := f.answer(result)
	if _, isCode := answer.(int); !isCode && max(len(result.Stdout), len(result.Stderr)) > process.MaxOutput {
		return nil, fmt.Errorf("the output is past the limit of %d MiB for captured output", process.MaxOutput>>20)
	}
	return answer, nil
}

func (f *commandFunc) execute(ctx context.Context, machine *host.Host) (process.Result, error) {
	command, err := f.process()
	if err != nil {
		return process.Result{}, err
	}
	command.MergeOutput = f.merged
	result, err := f.Run(ctx, machine.Run, command)
	if errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%w; for a command line that needs a shell, use cmd.shell or python_shell=True", err)
	}
	if f.HideOutput {
		result.Stdout, result.Stderr = "", ""
	}
	if err == nil && (result.TimedOut || (f.Raise && !f.IgnoreCode)) {
		err = result.Err("the command")
	}
	if !f.IgnoreCode {
		shell.NoteExit(ctx, result.Code)
	}
	return result, err
}

// process returns what to run. As in Salt there is no shell unless the call asks for one, so a $ or a ; stays text.
func (f *commandFunc) process() (process.Command, error) {
	inShell := f.inShell || f.Shell != ""
	if f.PythonShell != nil {
		inShell = *f.PythonShell
	}
	words, err := arguments.Scalars(f.Line)
	if err == nil && inShell && len(words) == 1 {
		return f.Command(words[0]), nil
	}
	if _, isList := value.AsSequence(f.Line); err == nil && !isList {
		words, err = shell.Split(words[0])
	}
	if err == nil && len(words) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return process.Command{}, &arguments.Error{Name: "cmd", Err: err}
	}
	return f.Program(words...), nil
}
