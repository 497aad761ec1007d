package test

import (
	"context"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type sleepFunc struct {
	Length time.Duration `arg:"length,required"`
}

func (f *sleepFunc) Read(ctx context.Context, _ *hostfunc.Env) (value.Value, error) {
	select {
	case <-time.After(f.Length):
		return true, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
