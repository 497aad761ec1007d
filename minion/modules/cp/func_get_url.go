package cp

import (
	"context"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type getURLFunc struct {
	cacheFileFunc
	Destination value.Value `arg:"dest"`
}

// Read returns the text if dest is None, and else is cp.cache_file.
func (f *getURLFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if f.Destination == "" {
		return f.cacheFileFunc.Read(ctx, env)
	}
	if f.Destination != nil {
		return nil, arguments.Unsupported("dest", "a path is not supported, as this function changes nothing; use file.managed or cp.get_file")
	}
	planning := env.Planning()
	found, exists, err := f.find(ctx, planning)
	if !exists {
		return false, err
	}
	if found, err = found.Fetched(planning); err != nil {
		return nil, err
	}
	return found.Content.Read()
}
