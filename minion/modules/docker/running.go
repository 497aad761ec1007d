package docker

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/state"
)

type running struct {
	declared
	Force           bool   `arg:"force" doc:"Replace the container on every run."`
	WatchAction     string `arg:"watch_action" doc:"What watch does: force replaces the container, and a name such as SIGHUP sends that signal."`
	Start           bool   `arg:"start" doc:"False only creates the container."`
	ShutdownTimeout *int   `arg:"shutdown_timeout" doc:"Seconds that the old container has to stop."`
}

// Kind implements state.Classified.
func (r *running) Kind() state.Kind {
	if r.Force {
		return state.Acts
	}
	return state.Describes
}

func (r *running) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return r.plan(ctx, env, r.Force)
}

func (r *running) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	if r.WatchAction == "force" {
		return r.plan(ctx, env, true)
	}
	d, err := daemonFor(env, r.Name)
	if err != nil {
		return state.Plan{}, err
	}
	c, err := d.container(ctx, r.Name)
	if c == nil || !c.State.Running {
		return state.Plan{Comment: r.Name + " does not run, and needs no signal"}, err
	}
	act(env, func() {}, func(ctx context.Context) error {
		return d.Post(ctx, c.path()+"/kill", url.Values{"signal": {r.WatchAction}}, nil)
	})
	return state.Plan{Comment: "Send " + r.WatchAction + " to " + r.Name, Changes: report.Changes{"signal": r.WatchAction}}, nil
}

func (r *running) plan(ctx context.Context, env *state.Env, force bool) (state.Plan, error) {
	return r.withImage(ctx, env, func(ctx context.Context, env *state.Env, d daemon, s *settings, from *image) (state.Plan, error) {
		o, err := d.occupants(ctx, r.Name)
		switch {
		case err != nil:
			return state.Plan{}, err
		case o.current == nil:
			return r.planNew(env, d, o, s, from, state.Plan{Comment: "Create " + r.Name, Changes: report.Changes{}, Unsure: env.MayCreate(r.Name)}), nil
		}
		differing, plan := map[string]any{}, state.Plan{Comment: "Replace " + r.Name, Changes: report.Changes{"forced": true}}
		if from.ID == "" {
			plan.Unsure = "it depends on what the image " + r.Image + " turns out to be"
		} else {
			differing = differences(&settings{o.current.Config, o.current.HostConfig}, s.withImage(from.Config))
		}
		if from.ID != o.current.Image || from.ID == "" {
			differing["image"] = oldAndNew(o.current.Image, r.Image)
		}
		if len(differing) > 0 {
			plan.Comment += ", which differs in " + strings.Join(slices.Sorted(maps.Keys(differing)), ", ")
			plan.Changes = report.Changes{"container": differing}
		} else if !force {
			return r.planInPlace(env, d, o), nil
		}
		return r.planNew(env, d, o, s, from, plan), nil
	})
}

func (r *running) planNew(env *state.Env, d daemon, o occupants, s *settings, from *image, plan state.Plan) state.Plan {
	foreseen := r.foreseen(s, from, r.Start)
	if o.current.status() != foreseen.status() {
		plan.Changes["state"] = oldAndNew(o.current.status(), foreseen.status())
	}
	if o.current != nil && o.current.HostConfig.AutoRemove {
		env.Note("The old container has auto_remove, so it is gone once it stops")
	}
	act(env, func() { d.foresee(r.Name, foreseen) }, func(ctx context.Context) error {
		if err := d.tidy(ctx, r.Name, o); err != nil {
			return err
		}
		fresh, err := r.create(ctx, d, r.Name+newSuffix, s, from)
		switch {
		case err != nil:
			return err
		case o.current != nil:
			return r.replace(ctx, d, o, fresh)
		}
		if err := d.rename(ctx, fresh, r.Name); err != nil || !r.Start {
			return err
		}
		return d.start(ctx, fresh)
	})
	return plan
}

// planInPlace is for a container that has its image and settings.
func (r *running) planInPlace(env *state.Env, d daemon, o occupants) state.Plan {
	c, changes, steps := o.current, report.Changes{}, []string(nil)
	if o.untidy() {
		changes["cleared"], steps = true, append(steps, "Clear what an earlier replacement of "+r.Name+" has left")
	}
	wiring := r.rewiring(c)
	if networks := wiring.describe(); len(networks) > 0 {
		changes["networks"], steps = networks, append(steps, "Change the networks of "+r.Name)
	}
	finished := env.Rechecking && !c.State.Running && c.State.ExitCode == 0
	starts := r.Start && c.status() != "running" && !finished
	if starts {
		changes["state"], steps = oldAndNew(c.status(), "running"), append(steps, "Start "+r.Name)
	}
	if len(steps) == 0 && r.Start && c.State.Restarting {
		return state.Plan{Failure: r.Name + " keeps ending, and Docker restarts it; see docker logs " + r.Name}
	} else if len(steps) == 0 {
		return state.Plan{Comment: r.Name + " is as declared"}
	}
	after := *c
	after.State.Running, after.State.Paused = c.State.Running || starts, c.State.Paused && !starts
	act(env, func() { d.foresee(r.Name, &after) }, func(ctx context.Context) error {
		err := d.tidy(ctx, r.Name, o)
		if err == nil {
			err = d.rewire(ctx, c, wiring)
		}
		if err != nil || !starts {
			return err
		}
		return d.start(ctx, c)
	})
	return state.Plan{Comment: strings.Join(steps, ". "), Changes: changes, StillReact: !starts || c.State.Running}
}

// withImage plans a container once the node has its image.
func (w *declared) withImage(ctx context.Context, env *state.Env, next func(context.Context, *state.Env, daemon, *settings, *image) (state.Plan, error)) (state.Plan, error) {
	reference, err := referenceOf("image", w.Image)
	if err != nil {
		return state.Plan{}, err
	}
	d, err := daemonFor(env, w.Name)
	if err != nil {
		return state.Plan{}, err
	}
	s, err := w.wanted(ctx, d)
	if err != nil {
		return state.Plan{}, err
	}
	from, err := d.image(ctx, reference)
	if err != nil {
		return state.Plan{}, err
	} else if from != nil {
		return next(ctx, env, d, s, from)
	}
	act(env, func() { d.images[reference] = &image{} }, func(ctx context.Context) error { return d.pull(ctx, reference) })
	return state.Plan{
		Comment: "Pull " + reference, Changes: report.Changes{"image": reference},
		Next: func(ctx context.Context, env *state.Env) (state.Plan, error) {
			if from, err = d.image(ctx, reference); err != nil {
				return state.Plan{}, err
			} else if from == nil {
				return state.Plan{Failure: "The node lacks " + reference + " after its pull"}, nil
			}
			return next(ctx, env, d, s, from)
		},
	}, nil
}
