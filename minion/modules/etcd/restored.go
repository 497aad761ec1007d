package etcd

import (
	"context"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type restored struct {
	Name string `arg:"name" doc:"What the report calls the state."`
	dataFolders
}

// Plan looks at nothing: the dry run of a workflow has left out the steps that prepare the folders.
func (r *restored) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	if err := r.checkFolders(); err != nil {
		return state.Plan{}, err
	}
	if env.Host.Staged() {
		return state.Plan{}, host.ErrStaged
	}
	env.Host.Act(host.Action{Run: func(context.Context, *host.Live) (host.Outcome, error) { return outcomeOf(r.moveIn()) }})
	return state.Plan{Comment: "Make the unpacked snapshot etcd's data", Changes: report.Changes{"restored": r.Dir}}, nil
}

func (r *restored) moveIn() error {
	for _, folder := range r.folders() {
		if exists(folder) {
			return fmt.Errorf("%s still exists; etcd.data_moved_aside must come first", folder)
		}
		if !exists(folder + prepared) {
			return fmt.Errorf("%s does not exist; etcd.restore_prepared must come first", folder+prepared)
		}
	}
	for _, folder := range slices.Backward(r.folders()) { // the log last, since that is what makes it data
		if err := rename(folder+prepared, folder); err != nil {
			return err
		}
	}
	return nil
}
