package postgres

import (
	"cmp"
	"context"
	"errors"

	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/state"
)

type schema struct {
	Owner string

	isNew bool // a dry run is yet to create it
}

func (s *server) schema(ctx context.Context, name string) (*schema, error) {
	return known[schema](ctx, s, s.key("schema", name), "SELECT pg_get_userbyid(nspowner) AS owner FROM pg_namespace WHERE nspname = "+literal(name))
}

type schemaPresent struct {
	schemaAbsent
	Owner string `arg:"owner" doc:"The role that owns it."`
}

func (p *schemaPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(env, p.Database, cmp.Or(p.check(), checkName("owner", p.Owner)), func(s *server) (state.Plan, error) {
		old, err := s.schema(ctx, p.Name)
		if err != nil {
			return state.Plan{}, err
		}
		if old != nil && (p.Owner == "" || p.Owner == old.Owner) {
			return alters("schema", p.Name, nil)
		}
		owner, err := s.ownerOr(ctx, p.Owner)
		if err = cmp.Or(err, existing(ctx, s.role, "role", p.Owner)); err != nil {
			return state.Plan{}, err
		}
		after := host.Facts{s.key("schema", p.Name): &schema{Owner: owner, isNew: old == nil || old.isNew}}
		if old == nil {
			s.act(env, after, "CREATE SCHEMA "+identifier(p.Name)+option("AUTHORIZATION", identifier, p.Owner))
			return creates(env, "schema", p.Name)
		}
		s.act(env, after, "ALTER SCHEMA "+identifier(p.Name)+" OWNER TO "+identifier(p.Owner))
		return alters("schema", p.Name, map[string]any{"owner": p.Owner})
	})
}

type schemaAbsent struct {
	Name     string `arg:"name" doc:"The schema."`
	Database string `arg:"dbname,required" doc:"The database."`
	connection
}

func (a *schemaAbsent) check() error {
	return cmp.Or(checkRequiredName("name", a.Name), checkRequiredName("dbname", a.Database))
}

func (a *schemaAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.Database, a.check(), func(s *server) (state.Plan, error) {
		found, err := unlessDatabaseIsAbsent(ctx, s, s.schema, a.Name)
		if err != nil {
			return state.Plan{}, err
		}
		return drop(env, s, s.key("schema", a.Name), found, "DROP SCHEMA "+identifier(a.Name))
	})
}

// unlessDatabaseIsAbsent finds an object of a database. There is none if the server says that it has no such database.
func unlessDatabaseIsAbsent[T any](ctx context.Context, s *server, find func(context.Context, string) (*T, error), name string) (*T, error) {
	found, err := find(ctx, name)
	if _, unsure := errors.AsType[database.Unsure](err); err != nil && !unsure {
		if db, failure := s.in(superuser).databaseInfo(ctx, s.database); failure == nil && db == nil {
			return nil, nil
		}
	}
	return found, err
}
