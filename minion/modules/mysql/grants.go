package mysql

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

// grant is the arguments that name privileges of an account.
type grant struct {
	Privileges  []string `arg:"grant,required" doc:"The privileges, such as select, insert or all privileges."`
	Target      string   `arg:"database,required" doc:"What they are on: db.table, db.* or *.*."`
	User        string   `arg:"user,required" doc:"The account's user."`
	Host        string   `arg:"host" doc:"The account's host."`
	GrantOption bool     `arg:"grant_option" doc:"Also the right to pass privileges on."`
	Escape      bool     `arg:"escape" doc:"If False, database is written as in SQL, with its own backticks, and _ in it stands for any character."`
}

var defaultGrant = grant{Host: localhost, Escape: true}

func (g *grant) account() accountName { return accountName{g.User, g.Host} }

// targets returns the target, and then any other spelling under which the server may have it.
func (g *grant) targets() ([]target, error) {
	if !g.Escape {
		parts := sqlTarget.FindStringSubmatch(strings.ReplaceAll(g.Target, "%%", "%")) // Salt's driver needs it doubled
		if parts == nil {
			return nil, arguments.Invalid("database", "with escape: False, want two names as in SQL, such as `app\\_%%`.*")
		}
		return []target{{unquote(parts[1]), unquote(parts[2])}}, nil
	}
	dot := strings.LastIndexByte(g.Target, '.')
	if dot < 1 || dot == len(g.Target)-1 || g.Target[:dot] == "*" && g.Target != "*.*" {
		return nil, arguments.Invalid("database", "want db.table, db.* or *.*")
	}
	db, table := g.Target[:dot], g.Target[dot+1:]
	switch {
	case db == "*":
		return []target{{}}, nil
	case table != "*":
		return []target{{db, table}}, nil
	}
	return slices.Compact([]target{{database: strings.NewReplacer(`\`, `\\`, "_", `\_`).Replace(db)}, {database: db}}), nil
}

// situation is what a grant asks for, and what its account has.
type situation struct {
	account *account // nil if there is none
	grants  grants
	targets []target
	named   []privilege // with the grant option
}

func (g *grant) check() error {
	_, badTarget := g.targets()
	privileges, err := parsePrivileges(strings.Join(g.Privileges, ","))
	if err != nil {
		return &arguments.Error{Name: "grant", Err: err}
	} else if privileges == nil {
		return arguments.Invalid("grant", "name at least one privilege")
	}
	return cmp.Or(edit.OneLine("database", g.Target), badTarget, edit.OneLine("user", g.User), edit.OneLine("host", g.Host))
}

// look is for a grant that has passed its check.
func (g *grant) look(ctx context.Context, s *server) (now situation, err error) {
	now.targets, _ = g.targets()
	given, _ := parsePrivileges(strings.Join(g.Privileges, ","))
	if g.GrantOption && !slices.Contains(given, grantOption) {
		given = append(given, grantOption)
	}
	if now.named, err = s.resolve(ctx, given, now.targets[0]); err != nil {
		return now, err
	}
	if now.account, err = s.account(ctx, g.account()); err != nil || now.account == nil {
		return now, err
	}
	now.grants, err = s.grants(ctx, g.account())
	return now, err
}

// target returns the spelling that the account has. The server heeds only one row for a database, so a second would hide it.
func (now *situation) target() target {
	return now.targets[max(0, slices.IndexFunc(now.targets, func(t target) bool { return len(now.grants[t]) > 0 }))]
}

func (now *situation) lacking() []privilege {
	return slices.DeleteFunc(slices.Clone(now.named), now.grants[now.target()].has)
}

// change proposes a GRANT or a REVOKE.
func (g *grant) change(env *state.Env, s *server, now *situation, on target, privileges []privilege, grants bool) {
	after := held{}
	maps.Copy(after, now.grants[on])
	for _, p := range privileges {
		if p == allPrivileges {
			maps.DeleteFunc(after, func(other privilege, _ bool) bool { return other != grantOption })
		}
		if after[p] = grants; !grants && (p == grantOption || !after[allPrivileges]) {
			delete(after, p)
		}
	}
	now.grants = maps.Clone(now.grants)
	now.grants[on] = after
	predicted := host.Facts{s.key("grants", g.account().String()): now.grants, s.key(loginsChange, g.User): true}
	// ALL PRIVILEGES must stand alone.
	others := slices.DeleteFunc(slices.Clone(privileges), func(p privilege) bool { return p == grantOption })
	if slices.Contains(others, allPrivileges) {
		others = []privilege{allPrivileges}
	}
	var statements []string
	for _, list := range [][]privilege{others, {grantOption}} {
		if len(list) == 0 || !slices.Contains(privileges, list[0]) {
			continue
		}
		if grants {
			statements = append(statements, "GRANT "+join(list)+" ON "+on.String()+" TO "+g.account().sql())
		} else {
			statements = append(statements, "REVOKE "+join(list)+" ON "+on.String()+" FROM "+g.account().sql())
		}
	}
	s.act(env, predicted, strings.Join(statements, ";\n"))
}

type grantsAbsent struct {
	Name string `arg:"name" doc:"A name for the report."`
	grant
	connection
}

func (a *grantsAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.check(), func(s *server) (state.Plan, error) {
		now, err := a.look(ctx, s)
		if err != nil {
			return state.Plan{}, err
		}
		var revoked []privilege
		for _, on := range now.targets {
			has := now.grants[on]
			excess := slices.DeleteFunc(slices.Clone(now.named), func(p privilege) bool {
				return p == usage || !has.has(p) && (p != allPrivileges || has.listed() == nil)
			})
			if len(excess) > 0 {
				a.change(env, s, &now, on, excess, false)
				revoked = excess
			}
		}
		if revoked == nil {
			return state.Plan{Comment: a.account().String() + " has none of these privileges on " + a.Target, Unsure: env.MayCreate("them")}, nil
		}
		return state.Plan{Comment: "Revoke " + join(revoked) + " on " + a.Target + " from " + a.account().String(), Changes: report.Changes{a.Name: "Absent"}}, nil
	})
}

type grantsPresent struct {
	grantsAbsent
	RevokeFirst bool        `arg:"revoke_first" doc:"Revoke the account's other privileges on the same target."`
	TLS         requirement `arg:"ssl_option" doc:"What the account's connections must have: a list of SSL: True, X509: True, CIPHER, ISSUER and SUBJECT."`
}

func (p *grantsPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(env, p.check(), func(s *server) (state.Plan, error) {
		now, err := p.look(ctx, s)
		if err != nil {
			return state.Plan{}, err
		}
		name, on := p.account(), now.target()
		if now.account == nil {
			return state.Plan{}, state.Missing("the account %s does not exist", name)
		}
		var steps []string
		if p.TLS.kind != "" && p.TLS != now.account.tls { // first, so that no privilege is ever open without it
			after := *now.account
			after.tls, steps = p.TLS, append(steps, "Set what "+name.String()+" requires of TLS")
			s.act(env, host.Facts{s.key("account", name.String()): &after}, "ALTER USER "+name.sql()+p.TLS.clause())
		}
		if excess := p.excess(&now); len(excess) > 0 {
			p.change(env, s, &now, on, excess, false)
			now.targets, steps = []target{on}, append(steps, "Revoke "+join(excess)+" on "+p.Target+" from "+name.String())
		}
		if lacking := now.lacking(); len(lacking) > 0 {
			if err := p.checkTable(ctx, s, on, lacking); err != nil {
				return state.Plan{}, err
			}
			p.change(env, s, &now, on, lacking, true)
			steps = append(steps, "Grant "+join(lacking)+" on "+p.Target+" to "+name.String())
		}
		if steps == nil {
			return state.Plan{Comment: name.String() + " has these privileges on " + p.Target}, nil
		}
		return state.Plan{Comment: strings.Join(steps, ". "), Changes: report.Changes{p.Name: "Present"}}, nil
	})
}

// excess returns what revoke_first takes away.
func (p *grantsPresent) excess(now *situation) []privilege {
	if !p.RevokeFirst {
		return nil
	}
	has, wanted := now.grants[now.target()], held{}
	for _, named := range now.named {
		wanted[named] = true
	}
	excess := has.listed()
	if has[grantOption] {
		excess = append(excess, grantOption)
	}
	return slices.DeleteFunc(excess, wanted.has)
}

// checkTable fails as the server would, which grants nothing on a missing table unless CREATE is among it.
func (p *grantsPresent) checkTable(ctx context.Context, s *server, on target, lacking []privilege) error {
	if on.table == "" || slices.Contains(lacking, allPrivileges) || slices.Contains(lacking, privilege{name: "CREATE"}) {
		return nil
	}
	found, err := s.rows(ctx, "SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = "+literal(on.database)+" AND TABLE_NAME = "+literal(on.table))
	if err == nil && len(found) == 0 {
		return state.Missing("the table %s does not exist", p.Target)
	}
	return err
}
