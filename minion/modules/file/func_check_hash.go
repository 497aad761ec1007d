package file

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type checkHashFunc struct {
	textPath
	Wanted string `arg:"file_hash,required"`
}

func (f *checkHashFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	form, sum, named := strings.Cut(strings.ReplaceAll(strings.ToLower(f.Wanted), ":", "="), "=")
	if !named {
		sum = form
		for candidate, create := range hashForms {
			if create().Size()*2 == len(sum) {
				form = candidate
			}
		}
	}
	got, err := (&getHashFunc{f.textPath, form}).Read(ctx, env)
	return got == sum, err
}
