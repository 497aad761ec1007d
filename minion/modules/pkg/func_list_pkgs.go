package pkg

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type listFunc struct {
	AsLists bool `arg:"versions_as_list"`
}

func (f *listFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return (&versionFunc{Names: []value.Value{"*"}, AsLists: f.AsLists}).Read(ctx, env)
}
