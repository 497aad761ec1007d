package cmd

import (
	"context"
	"fmt"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/kit/source"
	"kmaster/minion/system/process"
)

// scriptFunc does what the state cmd.script does.
type scriptFunc struct {
	shell.Invocation
	Source string      `arg:"source,required"`
	Args   value.Value `arg:"args"`

	answer func(process.Result) value.Value
}

func (f *scriptFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s := &script{Args: f.Args, Spec: source.Spec{Source: f.Source}, execution: execution{Invocation: f.Invocation}}
	_, launch, err := s.prepare(ctx, env.Planning(), "")
	if err == nil {
		err = env.Host.Flush() // an earlier state may make the folder that the script is put in
	}
	if err != nil {
		return nil, err
	}
	result, err := launch(ctx, env.Host.Run)
	switch {
	case err != nil:
		return nil, err
	case result.TimedOut:
		return nil, result.Err("the script")
	case f.HideOutput:
		result.Stdout, result.Stderr = "", ""
	case max(len(result.Stdout), len(result.Stderr)) > process.MaxOutput:
		return nil, fmt.Errorf("the output is past the limit of %d MiB for captured output", process.MaxOutput>>20)
	}
	shell.NoteExit(ctx, result.Code)
	return f.answer(result), nil
}
