package environ

import (
	"context"
	"os"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type hasValueFunc struct {
	Key    string      `arg:"key,required"`
	Wanted value.Value `arg:"value"`
}

func (f *hasValueFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	text, set := os.LookupEnv(f.Key)
	return set && (f.Wanted == nil || value.Equal(f.Wanted, text)), nil
}
