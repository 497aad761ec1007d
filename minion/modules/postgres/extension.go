package postgres

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type extension struct {
	Version, Schema string
	Relocatable     bool
}

// extensionsChange is the kind of the fact that a dry run leaves out the objects that an extension brings.
const extensionsChange = "extensions"

func (s *server) extension(ctx context.Context, name string) (*extension, error) {
	return known[extension](ctx, s, s.key("extension", name), `SELECT extversion AS version, nspname AS schema, extrelocatable AS relocatable
		FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = `+literal(name))
}

// offered returns an extension as the server's files have it, in the given version or else the default one.
func (s *server) offered(ctx context.Context, name, version string) (*extension, error) {
	found, err := row[extension](ctx, s, `SELECT version, schema, relocatable FROM pg_available_extension_versions JOIN pg_available_extensions USING (name)
		WHERE name = `+literal(name)+" AND version = coalesce(nullif("+literal(version)+", ''), default_version)")
	if err == nil && found == nil {
		err = state.Missing("the server has no files for the extension %s", strings.TrimSpace(name+" "+version))
	}
	return found, err
}

type extensionPresent struct {
	Name    string `arg:"name" doc:"The extension. It goes into maintenance_db."`
	Schema  string `arg:"schema" doc:"The schema for its objects."`
	Version string `arg:"ext_version" doc:"The version to create, or to update to."`
	From    string `arg:"from_version" doc:"The version of an old module that it takes over, up to PostgreSQL 12."`
	maintenance
}

func (p *extensionPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(env, p.Database, cmp.Or(checkRequiredName("name", p.Name), checkName("schema", p.Schema)), func(s *server) (state.Plan, error) {
		old, err := s.extension(ctx, p.Name)
		if err = cmp.Or(err, existing(ctx, s.schema, "schema", p.Schema)); err != nil {
			return state.Plan{}, err
		}
		if old != nil {
			return p.alter(ctx, env, s, *old)
		}
		after, err := s.offered(ctx, p.Name, p.Version)
		if err != nil {
			return state.Plan{}, err
		}
		after.Schema = cmp.Or(p.Schema, after.Schema, "public")
		s.act(env, host.Facts{s.key("extension", p.Name): after, s.key(extensionsChange, ""): true}, "CREATE EXTENSION "+identifier(p.Name)+
			option("SCHEMA", identifier, p.Schema)+option("VERSION", literal, p.Version)+option("FROM", literal, p.From))
		return creates(env, "extension", p.Name)
	})
}

func (p *extensionPresent) alter(ctx context.Context, env *state.Env, s *server, after extension) (state.Plan, error) {
	changes, alter, statements := map[string]any{}, "ALTER EXTENSION "+identifier(p.Name), []string(nil)
	if p.Schema != "" && p.Schema != after.Schema {
		if !after.Relocatable {
			return state.Plan{}, arguments.Invalid("schema", "the extension %s is in %s, and cannot be moved", p.Name, after.Schema)
		}
		after.Schema, changes["schema"], statements = p.Schema, p.Schema, append(statements, alter+" SET SCHEMA "+identifier(p.Schema))
	}
	if p.Version != "" && p.Version != after.Version {
		if _, err := s.offered(ctx, p.Name, p.Version); err != nil {
			return state.Plan{}, err
		}
		leadsThere, err := scalar[bool](ctx, s, "EXISTS (SELECT FROM pg_extension_update_paths("+literal(p.Name)+") WHERE source = "+
			literal(after.Version)+" AND target = "+literal(p.Version)+" AND path IS NOT NULL)")
		if err != nil {
			return state.Plan{}, err
		} else if !leadsThere {
			return state.Plan{}, arguments.Invalid("ext_version", "the extension %s has version %s, from which no update leads to %s", p.Name, after.Version, p.Version)
		}
		after.Version, changes["version"], statements = p.Version, p.Version, append(statements, alter+" UPDATE TO "+literal(p.Version))
	}
	if statements != nil {
		s.act(env, host.Facts{s.key("extension", p.Name): &after, s.key(extensionsChange, ""): true}, inTransaction(statements...))
	}
	return alters("extension", p.Name, changes)
}

type extensionAbsent struct {
	Name     string `arg:"name" doc:"The extension, in maintenance_db."`
	Cascade  bool   `arg:"cascade" doc:"Also drop what depends on it, such as the columns that have its types."`
	Restrict bool   `arg:"restrict" doc:"Fail if anything depends on it, which is the default."`
	maintenance
}

func (a *extensionAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	fault, statement := checkRequiredName("name", a.Name), "DROP EXTENSION "+identifier(a.Name)
	if a.Cascade && a.Restrict {
		fault = arguments.Invalid("restrict", "give only one of cascade and restrict")
	} else if a.Cascade {
		statement += " CASCADE"
	}
	return a.plan(env, a.Database, fault, func(s *server) (state.Plan, error) {
		found, err := unlessDatabaseIsAbsent(ctx, s, s.extension, a.Name)
		if err != nil {
			return state.Plan{}, err
		}
		return drop(env, s, s.key("extension", a.Name), found, statement)
	})
}
