package supervisord

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type dead struct{ program }

func (d *dead) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	control, own, err := d.look(ctx, env)
	if err != nil {
		return tool.OrUnsure(state.Plan{}, err)
	}
	up := names(own, notOff)
	if len(own) == 0 {
		return state.Plan{Comment: "Supervisor has no program or group " + d.Name, Unsure: env.MayCreate("it")}, nil
	} else if len(up) == 0 {
		return state.Plan{Comment: d.Name + " is not running"}, nil
	}
	env.Host.Act(host.Action{Predict: predict(control, own, isStopped), Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		_, err := d.stop(ctx, live, control, up)
		return host.Outcome{}, err
	}})
	return state.Plan{Comment: "Stop " + d.Name, Changes: report.Changes{d.Name: "Stop " + d.Name}}, nil
}

// stop returns the program's processes, once all are seen to be off.
func (p program) stop(ctx context.Context, live *host.Live, control tool.Program, up []string) ([]process, error) {
	refusal := control.Change(ctx, live, append([]string{"stop"}, up...)...)
	own, err := p.settled(ctx, live, control)
	if left := names(own, notOff); err == nil && len(left) > 0 {
		err = errors.Join(fmt.Errorf("%s did not stop", strings.Join(left, ", ")), refusal)
	}
	return own, err
}
