package environ

import (
	"context"
	"os"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type getFunc struct {
	Key     string      `arg:"key,required"`
	Default value.Value `arg:"default"`
}

func (f *getFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	if text, set := os.LookupEnv(f.Key); set {
		return text, nil
	}
	return f.Default, nil
}
