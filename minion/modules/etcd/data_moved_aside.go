package etcd

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type dataMovedAside struct {
	Name string `arg:"name" doc:"What the report calls the state."`
	dataFolders
}

func (d *dataMovedAside) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	if err := d.checkFolders(); err != nil {
		return state.Plan{}, err
	}
	if env.Host.Staged() {
		return state.Plan{}, host.ErrStaged
	}
	folders, err := d.existing()
	if err != nil || len(folders) == 0 {
		return state.Plan{Comment: d.Dir + " holds no data"}, err
	}
	env.Host.Act(host.Action{Run: func(context.Context, *host.Live) (host.Outcome, error) {
		moved, err := d.moveAside()
		return host.Outcome{Changes: report.Changes{"kept": moved}}, err
	}})
	kept := make([]string, len(folders))
	for i, folder := range folders {
		kept[i] = asideName(folder, "TIME")
	}
	return state.Plan{Comment: "Move etcd's data aside", Changes: report.Changes{"kept": kept}}, nil
}
