package status

import (
	"context"
	"time"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type timeFunc struct {
	Format string `arg:"format"`
}

func (f *timeFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	return jinja.Strftime(time.Now(), f.Format)
}
