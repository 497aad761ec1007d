package docker

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/state"
)

type stopped struct {
	Name            string   `arg:"name" doc:"The container."`
	Containers      []string `arg:"containers" doc:"Several containers, in place of the name."`
	ShutdownTimeout *int     `arg:"shutdown_timeout" doc:"Seconds before SIGKILL."`
	Unpause         bool     `arg:"unpause" doc:"Stop a paused container too, instead of failing."`
	ErrorOnAbsent   bool     `arg:"error_on_absent" doc:"False passes over a container that does not exist."`
}

func (s *stopped) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return s.Plan(ctx, env)
}

func (s *stopped) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	names := s.Containers
	if names == nil {
		names = []string{s.Name}
	}
	d, err := daemonFor(env, names...)
	if err != nil {
		return state.Plan{}, err
	}
	changes, stopping := report.Changes{}, []string(nil)
	for _, name := range names {
		c, err := d.container(ctx, name)
		switch {
		case err != nil:
			return state.Plan{}, err
		case c == nil && s.ErrorOnAbsent && !env.Rechecking: // auto_remove may have removed it
			return state.Plan{}, state.Missing("there is no container %s; set error_on_absent: False to allow that", name)
		case c == nil || !c.State.Running:
			continue
		case c.State.Paused && !s.Unpause:
			return state.Plan{}, fmt.Errorf("the container %s is paused; set unpause: True to stop it", name)
		}
		after := *c
		after.State.Running, after.State.Paused = false, false
		act(env, func() { d.containers[name] = &after }, func(ctx context.Context) error { return d.stop(ctx, c, s.ShutdownTimeout) })
		changes[name], stopping = oldAndNew(c.status(), "stopped"), append(stopping, name)
	}
	if len(stopping) == 0 {
		return state.Plan{Comment: "Not running: " + strings.Join(names, ", ")}, nil
	}
	return state.Plan{Comment: "Stop " + strings.Join(stopping, ", "), Changes: changes}, nil
}
