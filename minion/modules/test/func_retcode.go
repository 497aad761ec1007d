package test

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
)

type retcodeFunc struct {
	Code int `arg:"code"`
}

func (f *retcodeFunc) Read(ctx context.Context, _ *hostfunc.Env) (value.Value, error) {
	shell.NoteExit(ctx, f.Code)
	return true, nil
}
