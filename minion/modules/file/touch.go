package file

import (
	"context"
	"time"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type touch struct {
	Name     string `arg:"name" doc:"The absolute path."`
	Accessed *int   `arg:"atime" doc:"The access time, in seconds since 1970; by default now."`
	Modified *int   `arg:"mtime" doc:"The modification time; by default now, which is a change on every run."`
	MakeDirs bool   `arg:"makedirs" doc:"Create missing parent folders."`
}

func (t *touch) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", t.Name)
	if err != nil {
		return state.Plan{}, err
	}
	times := host.SetTimes{Path: name, Accessed: orNow(t.Accessed), Modified: orNow(t.Modified)}
	changes := report.Changes{"touched": name}
	info, err := env.Host.Stat(name)
	switch {
	case host.IsMissing(err):
		changes = report.Changes{"new": name}
		_, err = files.Put(env, files.Spec{Path: name, MakeDirs: t.MakeDirs}, host.Text(""))
	case err == nil && t.Modified != nil && info.Modified.Equal(times.Modified) && (t.Accessed == nil || info.Accessed.Equal(times.Accessed)):
		return planned(name, nil, nil)
	}
	if err != nil {
		return state.Plan{}, err
	}
	return state.Plan{Comment: "Touch " + name, Changes: changes}, env.Host.Propose(times)
}

func orNow(seconds *int) time.Time {
	if seconds == nil {
		return time.Now()
	}
	return time.Unix(int64(*seconds), 0)
}

// Kind implements state.Classified.
func (t *touch) Kind() state.Kind {
	if t.Modified == nil {
		return state.Acts
	}
	return state.Describes
}
