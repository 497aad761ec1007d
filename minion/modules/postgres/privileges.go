package postgres

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/state"
)

type privileges struct {
	Name string `arg:"name" doc:"The role, or public for everyone."`
	access
	maintenance
}

func (p *privileges) role() string {
	if strings.EqualFold(p.Name, everyone) {
		return everyone
	}
	return p.Name
}

func (p *privileges) describe() string {
	switch {
	case p.isEveryObject():
		return "every " + p.kind() + " in " + p.Schema
	case p.isInSchema():
		return "the " + p.kind() + " " + p.Schema + "." + p.Object
	}
	return "the " + p.kind() + " " + p.Object
}

// change proposes a GRANT or REVOKE, after which the role holds these privileges so.
func (p *privileges) change(env *state.Env, s *server, h holding, names []string, after held, statement string) {
	h = maps.Clone(h)
	for _, name := range names {
		h[name] = after
	}
	s.act(env, host.Facts{p.key(s, p.role()): h}, statement)
}

type privilegesPresent struct {
	privileges
	GrantOption bool `arg:"grant_option" doc:"Let the role pass the privileges, or the membership, on to others."`
}

func (p *privilegesPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(env, p.Database, cmp.Or(checkRequiredName("name", p.Name), p.check()), func(s *server) (state.Plan, error) {
		if p.role() != everyone || p.kind() == groupType {
			if err := existing(ctx, s.role, "role", p.Name); err != nil {
				return state.Plan{}, err
			}
		}
		if p.kind() == groupType {
			return p.join(ctx, env, s)
		}
		h, err := p.holding(ctx, s, p.role())
		if err == nil {
			err = p.checkObjects(ctx, s, h)
		}
		if err != nil {
			return state.Plan{}, err
		}
		lacking := p.where(h, func(now held) bool { return !now.OnAll || p.GrantOption && !now.Grantable })
		if lacking == nil {
			plan := state.Plan{Comment: p.Name + " has these privileges on " + p.describe()}
			if p.isEveryObject() {
				plan.Unsure = env.MayCreate("a " + p.kind())
			}
			return plan, nil
		}
		list, to := strings.Join(lacking, ", "), " TO "+identifier(p.role())
		if p.GrantOption {
			to += " WITH GRANT OPTION"
		}
		p.change(env, s, h, lacking, held{true, true, p.GrantOption}, p.statement("GRANT "+list, to))
		return state.Plan{Comment: "Grant " + list + " on " + p.describe() + " to " + p.Name, Changes: report.Changes{p.Name: "Present"}}, nil
	})
}

// checkObjects fails unless there is something to grant privileges on. An empty schema will do for ALL.
func (p *privilegesPresent) checkObjects(ctx context.Context, s *server, h holding) error {
	_, mayCome := host.Fact[bool](s.view, s.key(extensionsChange, ""))
	switch {
	case mayCome && (len(h) == 0 || p.isEveryObject()):
		return database.Unsure("an earlier extension may bring a " + p.kind())
	case len(h) > 0:
		return nil
	case p.isEveryObject():
		return existing(ctx, s.schema, "schema", p.Schema)
	}
	return state.Missing("%s does not exist", p.describe())
}

func (p *privilegesPresent) join(ctx context.Context, env *state.Env, s *server) (state.Plan, error) {
	member, err := s.role(ctx, p.Name)
	if err = cmp.Or(err, existing(ctx, s.role, "role", p.Object)); err != nil || member == nil {
		return state.Plan{}, cmp.Or(err, state.Missing("the role %s does not exist", p.Name))
	}
	if admin, isIn := member.Groups[p.Object]; isIn && (admin || !p.GrantOption) {
		return state.Plan{Comment: p.Name + " is in " + p.describe()}, nil
	}
	after, statement := member.clone(), "GRANT "+identifier(p.Object)+" TO "+identifier(p.Name)
	if after.Groups[p.Object] = p.GrantOption; p.GrantOption {
		statement += " WITH ADMIN OPTION"
	}
	s.act(env, host.Facts{s.sharedKey("role", p.Name): after}, statement)
	return state.Plan{Comment: "Add " + p.Name + " to " + p.describe(), Changes: report.Changes{p.Name: "Present"}}, nil
}

type privilegesAbsent struct{ privileges }

func (a *privilegesAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.Database, cmp.Or(checkRequiredName("name", a.Name), a.check()), func(s *server) (state.Plan, error) {
		if a.kind() == groupType {
			return a.leave(ctx, env, s)
		}
		h, err := a.holding(ctx, s, a.role())
		if err != nil {
			return state.Plan{}, err
		}
		excess := a.where(h, func(now held) bool { return now.OnAny })
		if excess == nil {
			return state.Plan{Comment: a.Name + " has none of these privileges on " + a.describe(), Unsure: env.MayCreate("them")}, nil
		}
		list := strings.Join(excess, ", ")
		a.change(env, s, h, excess, held{}, a.statement("REVOKE "+list, " FROM "+identifier(a.role())))
		return state.Plan{Comment: "Revoke " + list + " on " + a.describe() + " from " + a.Name, Changes: report.Changes{a.Name: "Absent"}}, nil
	})
}

func (a *privilegesAbsent) leave(ctx context.Context, env *state.Env, s *server) (state.Plan, error) {
	member, err := s.role(ctx, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if _, isIn := cmp.Or(member, &role{}).Groups[a.Object]; !isIn {
		return state.Plan{Comment: a.Name + " is not in " + a.describe()}, nil
	}
	after := member.clone()
	delete(after.Groups, a.Object)
	s.act(env, host.Facts{s.sharedKey("role", a.Name): after}, "REVOKE "+identifier(a.Object)+" FROM "+identifier(a.Name))
	return state.Plan{Comment: "Take " + a.Name + " out of " + a.describe(), Changes: report.Changes{a.Name: "Absent"}}, nil
}
