package docker

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/dockerapi"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type runOnce struct {
	declared
	Background bool `arg:"bg" doc:"Only start the container."`
	FailHard   bool `arg:"failhard" doc:"False lets the state succeed whatever the exit code is."`
	Replace    bool `arg:"replace" doc:"First remove a container of this name."`
	Force      bool `arg:"force" doc:"With replace, remove even one that runs."`
}

func (r *runOnce) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return r.Plan(ctx, env)
}

func (r *runOnce) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return r.withImage(ctx, env, func(ctx context.Context, env *state.Env, d daemon, s *settings, from *image) (state.Plan, error) {
		old, err := d.container(ctx, r.Name)
		switch {
		case err != nil:
			return state.Plan{}, err
		case old != nil && !r.Replace:
			return state.Plan{}, fmt.Errorf("the container %s exists; set replace: True to remove it", r.Name)
		case old != nil && old.State.Running && !r.Force:
			return state.Plan{}, fmt.Errorf("the container %s runs; set force: True to remove it", r.Name)
		}
		s.AutoRemove = r.AutoRemove && r.Background // otherwise its output would go with it
		env.Host.Act(host.Action{
			UnknownEffects: host.CommandEffects,
			Predict: func(host.Facts) {
				if d.containers[r.Name] = nil; !r.AutoRemove || r.Background {
					d.containers[r.Name] = r.foreseen(s, from, r.Background)
				}
			},
			Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
				changes := report.Changes{}
				err := d.remove(ctx, old)
				if err == nil {
					err = r.run(ctx, d, s, from, changes)
				}
				return host.Outcome{Changes: changes}, err
			},
		})
		return state.Plan{Comment: "Run " + r.Name, Changes: report.Changes{"Name": r.Name}}, nil
	})
}

func (r *runOnce) run(ctx context.Context, d daemon, s *settings, from *image, changes report.Changes) (err error) {
	c, err := r.create(ctx, d, r.Name, s, from)
	if err != nil {
		return err
	}
	changes["Name"], changes["Id"] = r.Name, c.ID
	if err := d.Post(ctx, c.path()+"/start", nil, nil); err != nil {
		return errors.Join(err, d.remove(ctx, c))
	} else if r.Background {
		return nil
	}
	defer func() {
		after, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTimeout)
		defer cancel()
		if r.AutoRemove {
			err = errors.Join(err, d.remove(after, c))
		} else if ctx.Err() != nil {
			err = errors.Join(err, d.stop(after, c, new(0)))
		}
	}()
	var end struct{ StatusCode int }
	if err := d.Do(ctx, dockerapi.Request{Method: http.MethodPost, Path: c.path() + "/wait"}, &end); err != nil {
		return err
	}
	logs, unread := d.Logs(ctx, c.ID, c.Config.Tty, process.MaxOutput)
	if unread != nil { // some logging drivers keep none
		logs += "[" + unread.Error() + "]"
	} else if len(logs) == process.MaxOutput {
		logs += process.CutMark
	}
	changes["ExitCode"], changes["Logs"] = end.StatusCode, logs
	if end.StatusCode != 0 && r.FailHard {
		return fmt.Errorf("the container ended with the code %d", end.StatusCode)
	}
	return nil
}
