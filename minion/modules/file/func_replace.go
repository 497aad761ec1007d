package file

import (
	"context"

	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type replaceFunc struct {
	textPath
	replace

	diff string
}

func newReplaceFunc() any {
	return &replaceFunc{replace: replace{editing: newEditing(), Flags: regexpFlags(re.Multiline)}}
}

func (f *replaceFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	f.Name = f.Path
	plan, err := f.replace.Plan(ctx, env)
	f.diff, _ = plan.Changes["diff"].(string)
	return state.Plan{}, err
}

// Result is the diff, or with show_changes=False whether there is one.
func (f *replaceFunc) Result(context.Context, *host.Live) (value.Value, error) {
	if !f.ShowChanges {
		return f.diff != "", nil
	}
	return f.diff, nil
}
