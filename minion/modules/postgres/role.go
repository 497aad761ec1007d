package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// role is a user or a group.
type role struct {
	Flags      map[string]bool // by the names of the arguments
	Groups     map[string]bool // whether it has the admin option
	ValidUntil string

	hash         *string // if an earlier state of a dry run sets it
	loginChanges bool    // likewise
}

// flagKeywords has the SQL for each of a role's flags.
var flagKeywords = map[string]string{
	"createdb": "CREATEDB", "createroles": "CREATEROLE", "superuser": "SUPERUSER", "replication": "REPLICATION", "inherit": "INHERIT", "login": "LOGIN",
}

func (s *server) role(ctx context.Context, name string) (*role, error) {
	return known[role](ctx, s, s.sharedKey("role", name), `SELECT json_build_object('createdb', rolcreatedb, 'createroles', rolcreaterole,
			'superuser', rolsuper, 'replication', rolreplication, 'inherit', rolinherit, 'login', rolcanlogin) AS flags,
		(SELECT coalesce(json_object_agg(name, admin), '{}') FROM (SELECT pg_get_userbyid(roleid) AS name, bool_or(admin_option) AS admin
			FROM pg_auth_members WHERE member = r.oid GROUP BY roleid) m) AS groups,
		coalesce(rolvaliduntil, 'infinity')::text AS validuntil
		FROM pg_roles r WHERE rolname = `+literal(name))
}

func (r *role) clone() *role {
	other := *r
	other.Flags, other.Groups = maps.Clone(r.Flags), maps.Clone(r.Groups)
	return &other
}

// groupList is a list of names, or a text with commas between them.
type groupList []string

// UnmarshalValue implements arguments.Unmarshaler.
func (g *groupList) UnmarshalValue(v value.Value) (err error) {
	if text, isText := value.AsString(v); isText {
		for name := range strings.SplitSeq(text, ",") {
			*g = append(*g, strings.TrimSpace(name))
		}
	} else {
		*g, err = arguments.Scalars(v)
	}
	*g = slices.DeleteFunc(*g, func(name string) bool { return name == "" })
	return err
}

type rolePresent struct {
	Name        string    `arg:"name" doc:"The role."`
	CreateDB    *bool     `arg:"createdb" doc:"Whether it may create databases."`
	CreateRoles *bool     `arg:"createroles" doc:"Whether it may create roles."`
	Superuser   *bool     `arg:"superuser" doc:"Whether it is a superuser."`
	Replication *bool     `arg:"replication" doc:"Whether it may stream the server's changes."`
	Inherit     *bool     `arg:"inherit" doc:"Whether it has the privileges of its groups."`
	Login       *bool     `arg:"login" doc:"Whether it may log in."`
	Password    *password `arg:"password" doc:"The password, or its md5 or SCRAM hash. False removes it."`
	Method      method    `arg:"encrypted" doc:"How the password is stored: md5 or scram-sha-256. By default md5, unless pg_hba.conf or the role's present hash uses SCRAM."`
	Refresh     bool      `arg:"refresh_password" doc:"Set the password on every apply if the stored one cannot be read, as on a hosted server."`
	Groups      groupList `arg:"groups" doc:"Groups to join. It stays in any others."`
	maintenance
}

type userPresent struct {
	rolePresent
	FirstPassword *password `arg:"default_password" doc:"A password that is only set when the role is created."`
	ValidUntil    string    `arg:"valid_until" doc:"When the password expires: a time, or infinity."`
}

func (p *rolePresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return (&userPresent{rolePresent: *p}).keep(ctx, env, false)
}

func (p *userPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.keep(ctx, env, true)
}

// roleChange is the difference between a role and its state.
type roleChange struct {
	after   *role
	options string
	grants  []string
	changes map[string]any
}

func (p *userPresent) keep(ctx context.Context, env *state.Env, logsIn bool) (state.Plan, error) {
	fault := cmp.Or(checkRequiredName("name", p.Name), checkName("groups", p.Groups...))
	if secret := cmp.Or(p.Password, p.FirstPassword); p.Method == plainMethod && secret != nil && !secret.isFinal() {
		fault = arguments.Invalid("encrypted", "PostgreSQL stores no password unencrypted; leave this argument out")
	}
	return p.plan(env, p.Database, fault, func(s *server) (state.Plan, error) {
		old, err := s.role(ctx, p.Name)
		if err != nil {
			return state.Plan{}, err
		}
		c, verb, secret := &roleChange{changes: map[string]any{}}, "ALTER", p.Password
		if old == nil {
			verb, secret = "CREATE", cmp.Or(p.Password, p.FirstPassword)
			c.after = &role{Flags: map[string]bool{"inherit": true}, Groups: map[string]bool{}, ValidUntil: "infinity", hash: new(""), loginChanges: true}
			c.setFlag("login", cmp.Or(p.Login, &logsIn))
		} else {
			c.after = old.clone()
		}
		for _, flag := range []struct {
			name   string
			wanted *bool
		}{{"createdb", p.CreateDB}, {"createroles", p.CreateRoles}, {"superuser", p.Superuser}, {"replication", p.Replication}, {"inherit", p.Inherit}, {"login", p.Login}} {
			c.setFlag(flag.name, flag.wanted)
		}
		if err := cmp.Or(p.setPassword(ctx, env, s, c, secret), p.setExpiry(ctx, s, c), p.join(ctx, s, c)); err != nil {
			return state.Plan{}, err
		}
		statements := c.grants
		if old == nil || c.options != "" {
			statements = slices.Insert(statements, 0, verb+" ROLE "+identifier(p.Name)+c.options)
		}
		if len(statements) > 0 {
			// A terse error does not quote the statement, which may have a hash.
			s.act(env, host.Facts{s.sharedKey("role", p.Name): c.after}, "\\set VERBOSITY terse\n"+inTransaction(statements...))
		}
		if old == nil {
			return creates(env, "role", p.Name)
		}
		return alters("role", p.Name, c.changes)
	})
}

func (c *roleChange) setFlag(name string, wanted *bool) {
	if wanted == nil || c.after.Flags[name] == *wanted {
		return
	}
	c.after.Flags[name], c.changes[name] = *wanted, *wanted
	if *wanted {
		c.options += " " + flagKeywords[name]
	} else {
		c.options += " NO" + flagKeywords[name]
	}
}

// storedHash returns the hash of a role's password, or nil if we may not read it.
func (s *server) storedHash(ctx context.Context, name string, r *role) (*string, error) {
	if r.hash != nil {
		return r.hash, nil
	}
	if readable, err := scalar[bool](ctx, s, "has_column_privilege('pg_authid', 'rolpassword', 'SELECT')"); err != nil || !readable {
		return nil, err
	}
	hash, err := scalar[string](ctx, s, "(SELECT rolpassword FROM pg_authid WHERE rolname = "+literal(name)+")")
	return &hash, err
}

func (p *userPresent) setPassword(ctx context.Context, env *state.Env, s *server, c *roleChange, secret *password) error {
	if secret == nil {
		return nil
	}
	stored, err := s.storedHash(ctx, p.Name, c.after)
	switch {
	case err != nil:
		return err
	case stored != nil && secret.matches(p.Name, *stored, p.Method):
		return nil
	case stored == nil && (env.Rechecking || p.Refresh && env.Drift):
		return nil
	case stored == nil && !p.Refresh:
		return arguments.Invalid("password", "only a superuser can compare it with the stored one; say refresh_password: True to set it on every apply")
	}
	how := p.Method
	if how == "" {
		if how, err = s.defaultMethod(ctx, *cmp.Or(stored, new(""))); err != nil {
			return err
		}
	}
	hash, err := secret.hash(p.Name, how)
	c.after.hash, c.after.loginChanges, c.changes["password"] = &hash, true, true
	c.options += cmp.Or(option("PASSWORD", literal, hash), " PASSWORD NULL")
	return err
}

func (p *userPresent) setExpiry(ctx context.Context, s *server, c *roleChange) error {
	if p.ValidUntil == "" {
		return nil
	}
	wanted, err := scalar[string](ctx, s, literal(p.ValidUntil)+"::timestamptz::text")
	if err == nil && wanted != c.after.ValidUntil {
		c.after.ValidUntil, c.changes["valid_until"] = wanted, p.ValidUntil
		c.options += " VALID UNTIL " + literal(wanted)
	}
	return err
}

func (p *userPresent) join(ctx context.Context, s *server, c *roleChange) error {
	var joined []string
	for _, group := range p.Groups {
		if _, member := c.after.Groups[group]; member {
			continue
		}
		if err := existing(ctx, s.role, "role", group); err != nil {
			return err
		}
		c.after.Groups[group], joined = false, append(joined, group)
		c.grants, c.changes["groups"] = append(c.grants, "GRANT "+identifier(group)+" TO "+identifier(p.Name)), joined
	}
	return nil
}

type roleAbsent struct {
	Name string `arg:"name" doc:"The role."`
	maintenance
}

func (a *roleAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.Database, checkRequiredName("name", a.Name), func(s *server) (state.Plan, error) {
		found, err := s.role(ctx, a.Name)
		if err != nil {
			return state.Plan{}, err
		}
		return drop(env, s, s.sharedKey("role", a.Name), found, "DROP ROLE "+identifier(a.Name))
	})
}
