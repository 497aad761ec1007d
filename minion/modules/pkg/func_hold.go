package pkg

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// holdFunc is pkg.hold and pkg.unhold.
type holdFunc struct {
	Name string      `arg:"name"`
	Pkgs value.Value `arg:"pkgs"`

	hold   bool
	answer *value.Dict
}

func (f *holdFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	selected := named{Name: f.Name, Pkgs: f.Pkgs}.selection()
	p, err := selected.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if p.manager == DNF {
		return state.Plan{}, errNoHolds
	}
	wants, err := selected.wants(p, validName)
	if err != nil {
		return state.Plan{}, err
	}
	var t transaction
	f.answer = value.NewDict()
	for _, w := range wants {
		if err := p.holdable(ctx, w); err != nil {
			return state.Plan{}, err
		}
		changes := p.inventory.packages[w.name].held != f.hold
		f.answer.Set(w.name, f.describe(w.name, changes))
		if changes && f.hold {
			t.hold = append(t.hold, w.name)
		} else if changes {
			t.unhold = append(t.unhold, w.name)
		}
	}
	if t.isEmpty() {
		return state.Plan{}, nil
	}
	return p.propose(forecast{transaction: t}, t.decided, verifyHolds), nil
}

// describe uses Salt's words, which scripts compare.
func (f *holdFunc) describe(name string, changes bool) *value.Dict {
	change, comment := value.NewDict(), "is already set not to be held"
	switch {
	case changes && f.hold:
		change, comment = value.NewDict("old", "install", "new", "hold"), "is now being held"
	case changes:
		change, comment = value.NewDict("old", "hold", "new", "install"), "is no longer being held"
	case f.hold:
		comment = "is already set to be held"
	}
	return value.NewDict("name", name, "changes", change, "result", true, "comment", "Package "+name+" "+comment+".")
}

func (f *holdFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.answer, nil }
