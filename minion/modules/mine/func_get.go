package mine

import (
	"context"

	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type getFunc struct{ mine.Get }

func (f *getFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	caller := mine.Caller{Grains: env.Grains, Pillar: env.Pillar, Source: env.Mine}
	return caller.Get(ctx, &f.Get)
}
