package mysql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type databaseInfo struct{ charset, collation string }

func (s *server) database(ctx context.Context, name string) (*databaseInfo, error) {
	return database.Known(s.view, s.key("database", name), func() (*databaseInfo, error) {
		found, err := s.rows(ctx, "SELECT DEFAULT_CHARACTER_SET_NAME AS c, DEFAULT_COLLATION_NAME AS o FROM information_schema.SCHEMATA WHERE "+
			"IF(@@lower_case_table_names, HEX(LOWER(SCHEMA_NAME)) = HEX(LOWER("+literal(name)+")), HEX(SCHEMA_NAME) = HEX("+literal(name)+"))")
		if len(found) == 0 {
			return nil, err
		}
		return &databaseInfo{text(found[0], "c"), text(found[0], "o")}, nil
	})
}

type databaseAbsent struct {
	Name string `arg:"name" doc:"The database."`
	connection
}

func (a *databaseAbsent) check() error {
	if a.Name == "" {
		return arguments.Invalid("name", "the name must not be empty")
	}
	return edit.OneLine("name", a.Name)
}

func (a *databaseAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if slices.Contains([]string{"mysql", "information_schema", "performance_schema"}, strings.ToLower(a.Name)) {
		return state.Plan{}, arguments.Invalid("name", "the server needs the database %s", a.Name)
	}
	return a.plan(env, a.check(), func(s *server) (state.Plan, error) {
		if found, err := s.database(ctx, a.Name); err != nil || found == nil {
			return state.Plan{Comment: "There is no database " + a.Name, Unsure: env.MayCreate("it")}, err
		}
		s.act(env, host.Facts{s.key("database", a.Name): (*databaseInfo)(nil)}, "DROP DATABASE "+identifier(a.Name))
		return state.Plan{Comment: "Drop the database " + a.Name, Changes: report.Changes{a.Name: "Absent"}}, nil
	})
}

type databasePresent struct {
	databaseAbsent
	Charset   string `arg:"character_set" doc:"The default character set of its tables."`
	Collation string `arg:"collate" doc:"Their default collation."`
}

func (p *databasePresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(env, cmp.Or(p.check(), checkWord("character_set", p.Charset), checkWord("collate", p.Collation)), func(s *server) (state.Plan, error) {
		old, err := s.database(ctx, p.Name)
		if err != nil {
			return state.Plan{}, err
		}
		wanted, err := p.resolve(ctx, s, old)
		if err != nil {
			return state.Plan{}, err
		}
		after := host.Facts{s.key("database", p.Name): &wanted}
		definition := " DATABASE " + identifier(p.Name) + " CHARACTER SET " + literal(wanted.charset) + " COLLATE " + literal(wanted.collation)
		if old == nil {
			s.act(env, after, "CREATE"+definition)
			return state.Plan{Comment: "Create the database " + p.Name, Changes: report.Changes{p.Name: "Present"}, Unsure: env.MayCreate("it")}, nil
		}
		if wanted == *old || p.Collation == "" && wanted.charset == old.charset {
			return state.Plan{Comment: "The database " + p.Name + " is as declared"}, nil
		}
		changes := report.Changes{"collate": map[string]any{"before": old.collation, "now": wanted.collation}}
		if wanted.charset != old.charset {
			changes["character_set"] = map[string]any{"before": old.charset, "now": wanted.charset}
		}
		s.act(env, after, "ALTER"+definition)
		return state.Plan{Comment: "Alter the database " + p.Name, Changes: changes}, nil
	})
}

// resolve asks for the server's own names, since it stores utf8 as utf8mb3, and fills in what the state leaves open.
func (p *databasePresent) resolve(ctx context.Context, s *server, old *databaseInfo) (databaseInfo, error) {
	query := "SELECT @@character_set_server AS c, @@collation_server AS o"
	if p.Charset+p.Collation == "" && old != nil {
		return *old, nil
	} else if p.Charset+p.Collation != "" {
		// A collation's name starts with its character set, except for MariaDB's that serve several.
		implied, _, _ := strings.Cut(p.Collation, "_")
		if strings.HasPrefix(implied, "uca") {
			implied = "utf8mb4"
		}
		sample := "CONVERT('' USING " + cmp.Or(p.Charset, implied) + ")"
		if p.Collation != "" {
			sample += " COLLATE " + literal(p.Collation)
		}
		query = "SELECT CHARSET(" + sample + ") AS c, COLLATION(" + sample + ") AS o"
	}
	row, err := s.row(ctx, query)
	return databaseInfo{text(row, "c"), text(row, "o")}, err
}
