package postgres

import (
	"cmp"
	"context"

	"kmaster/minion/host"
	"kmaster/minion/state"
)

type languageInfo struct {
	Extension string // that it belongs to, if any
}

func (s *server) language(ctx context.Context, name string) (*languageInfo, error) {
	return known[languageInfo](ctx, s, s.key("language", name), `SELECT (SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
		WHERE classid = l.tableoid AND objid = l.oid AND deptype = 'e') AS extension FROM pg_language l WHERE lanname = `+literal(name))
}

type language struct {
	Name     string `arg:"name" doc:"The language."`
	Database string `arg:"maintenance_db,required" doc:"The database."`
	connection

	wanted bool
}

// Plan creates and drops the extension of the same name, as which PostgreSQL ships each language.
func (l *language) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return l.plan(env, l.Database, cmp.Or(checkRequiredName("name", l.Name), checkRequiredName("maintenance_db", l.Database)), func(s *server) (state.Plan, error) {
		if !l.wanted {
			return l.drop(ctx, env, s)
		}
		if found, err := s.language(ctx, l.Name); err != nil {
			return state.Plan{}, err
		} else if found != nil {
			return alters("language", l.Name, nil)
		}
		offered, err := s.offered(ctx, l.Name, "")
		if err != nil {
			return state.Plan{}, err
		}
		s.act(env, host.Facts{s.key("language", l.Name): &languageInfo{l.Name}, s.key("extension", l.Name): offered, s.key(extensionsChange, ""): true},
			"CREATE EXTENSION "+identifier(l.Name))
		return creates(env, "language", l.Name)
	})
}

func (l *language) drop(ctx context.Context, env *state.Env, s *server) (state.Plan, error) {
	found, err := unlessDatabaseIsAbsent(ctx, s, s.language, l.Name)
	if err != nil {
		return state.Plan{}, err
	}
	statement := "DROP LANGUAGE "
	if found != nil && found.Extension == l.Name {
		statement = "DROP EXTENSION "
	}
	return drop(env, s, s.key("language", l.Name), found, statement+identifier(l.Name))
}
