package postgres

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type databaseInfo struct {
	Owner, Encoding, Collate, Ctype, Tablespace string
	Connectable                                 bool

	template        string // of one that a dry run is yet to create
	canReadTemplate bool
}

func (s *server) databaseInfo(ctx context.Context, name string) (*databaseInfo, error) {
	return known[databaseInfo](ctx, s, s.sharedKey("database", name), `SELECT pg_get_userbyid(datdba) AS owner,
		pg_encoding_to_char(encoding) AS encoding, datcollate AS collate, datctype AS ctype, spcname AS tablespace,
		datallowconn AND has_database_privilege(d.oid, 'CONNECT') AS connectable
		FROM pg_database d JOIN pg_tablespace t ON t.oid = dattablespace WHERE datname = `+literal(name))
}

type databasePresent struct {
	Name       string `arg:"name" doc:"The database."`
	Owner      string `arg:"owner" doc:"The role that owns it."`
	Recurse    bool   `arg:"owner_recurse" doc:"When the owner changes, also hand over the schemas, tables, views, sequences and functions in it."`
	Tablespace string `arg:"tablespace" doc:"Its default tablespace."`
	Encoding   string `arg:"encoding" doc:"Its encoding, which cannot be changed later."`
	Collate    string `arg:"lc_collate" doc:"The locale for sorting, which cannot be changed later."`
	Ctype      string `arg:"lc_ctype" doc:"The locale for classes of characters, which cannot be changed later."`
	Template   string `arg:"template" doc:"The database that a new one is copied from."`
	maintenance
}

func (p *databasePresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	fault := cmp.Or(checkRequiredName("name", p.Name), checkName("owner", p.Owner), checkName("tablespace", p.Tablespace), checkName("template", p.Template))
	return p.plan(env, p.Database, fault, func(s *server) (state.Plan, error) {
		old, err := s.databaseInfo(ctx, p.Name)
		if err != nil {
			return state.Plan{}, err
		}
		encoding, err := p.encoding(ctx, s)
		if err = cmp.Or(err, existing(ctx, s.role, "role", p.Owner), existing(ctx, s.tablespace, "tablespace", p.Tablespace)); err != nil {
			return state.Plan{}, err
		}
		if old == nil {
			return p.create(ctx, env, s, encoding)
		}
		for _, fixed := range [][3]string{{"encoding", encoding, old.Encoding}, {"lc_collate", p.Collate, old.Collate}, {"lc_ctype", p.Ctype, old.Ctype}} {
			if fixed[1] != "" && !sameLocale(fixed[1], fixed[2]) {
				return state.Plan{}, arguments.Invalid(fixed[0], "the database %s has %s, which cannot be changed", p.Name, fixed[2])
			}
		}
		return p.alter(env, s, *old)
	})
}

// sameLocale allows for the spellings en_US.UTF-8 and en_US.utf8.
func sameLocale(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "-", ""), strings.ReplaceAll(b, "-", ""))
}

// encoding returns the server's name for the encoding, which has several.
func (p *databasePresent) encoding(ctx context.Context, s *server) (string, error) {
	if p.Encoding == "" {
		return "", nil
	}
	name, err := scalar[string](ctx, s, "pg_encoding_to_char(pg_char_to_encoding("+literal(p.Encoding)+"))")
	if err == nil && name == "" {
		err = arguments.Invalid("encoding", "PostgreSQL does not know %s", p.Encoding)
	}
	return name, err
}

func (p *databasePresent) create(ctx context.Context, env *state.Env, s *server, encoding string) (state.Plan, error) {
	from := cmp.Or(p.Template, "template1")
	template, err := s.databaseInfo(ctx, from)
	if err != nil {
		return state.Plan{}, err
	} else if template == nil {
		return state.Plan{}, state.Missing("the template %s does not exist", from)
	}
	owner, err := s.ownerOr(ctx, p.Owner)
	if err != nil {
		return state.Plan{}, err
	}
	after := &databaseInfo{
		Owner: owner, Encoding: cmp.Or(encoding, template.Encoding), Collate: cmp.Or(p.Collate, template.Collate), Ctype: cmp.Or(p.Ctype, template.Ctype),
		Tablespace: cmp.Or(p.Tablespace, template.Tablespace), Connectable: true, template: from, canReadTemplate: template.Connectable,
	}
	if from != "template0" && (after.Encoding != template.Encoding || !sameLocale(after.Collate, template.Collate) || !sameLocale(after.Ctype, template.Ctype)) {
		return state.Plan{}, arguments.Invalid("template", "%s has the encoding %s and the locale %s; for others, say template: template0", from, template.Encoding, template.Collate)
	}
	s.act(env, host.Facts{s.sharedKey("database", p.Name): after}, "CREATE DATABASE "+identifier(p.Name)+
		option("OWNER", identifier, p.Owner)+option("TEMPLATE", identifier, p.Template)+option("TABLESPACE", identifier, p.Tablespace)+
		option("ENCODING", literal, encoding)+option("LC_COLLATE", literal, p.Collate)+option("LC_CTYPE", literal, p.Ctype))
	return creates(env, "database", p.Name)
}

// ownerOr returns the owner of a new object: the given role, or else the one that connects.
func (s *server) ownerOr(ctx context.Context, given string) (string, error) {
	if given != "" {
		return given, nil
	}
	return scalar[string](ctx, s, "current_user")
}

func (p *databasePresent) alter(env *state.Env, s *server, after databaseInfo) (state.Plan, error) {
	changes, alter, k := map[string]any{}, "ALTER DATABASE "+identifier(p.Name), s.sharedKey("database", p.Name)
	if p.Owner != "" && p.Owner != after.Owner {
		after.Owner, changes["owner"] = p.Owner, p.Owner
		if own := alter + " OWNER TO " + identifier(p.Owner); p.Recurse {
			s.in(p.Name).act(env, host.Facts{k: &after}, ownCatalog+inTransaction(handOver(p.Owner)+own))
		} else {
			s.act(env, host.Facts{k: &after}, own)
		}
	}
	if p.Tablespace != "" && p.Tablespace != after.Tablespace {
		after.Tablespace, changes["tablespace"] = p.Tablespace, p.Tablespace
		s.act(env, host.Facts{k: &after}, alter+" SET TABLESPACE "+identifier(p.Tablespace))
	}
	return alters("database", p.Name, changes)
}

// handOver returns the SQL that gives a database's objects to a role. It leaves out the system's, those of extensions,
// and the sequences that follow their tables.
func handOver(owner string) string {
	return `SELECT format('ALTER %s %s OWNER TO %I', kind, name, ` + literal(owner) + `::text) FROM (
			SELECT 'SCHEMA' AS kind, quote_ident(nspname) AS name, tableoid AS catalog, oid, oid AS namespace FROM pg_namespace
			UNION ALL SELECT 'TABLE', oid::regclass::text, tableoid, oid, relnamespace FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
			UNION ALL SELECT 'ROUTINE', oid::regprocedure::text, tableoid, oid, pronamespace FROM pg_proc
		) o JOIN pg_namespace n ON n.oid = namespace
		WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND NOT EXISTS (
			SELECT FROM pg_depend WHERE classid = catalog AND objid = o.oid AND (deptype = 'e' OR deptype IN ('a', 'i')
				AND EXISTS (SELECT FROM pg_class c WHERE c.tableoid = classid AND c.oid = objid AND relkind = 'S'))) \gexec
`
}

type databaseAbsent struct {
	Name string `arg:"name" doc:"The database."`
	maintenance
}

func (a *databaseAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.Database, checkRequiredName("name", a.Name), func(s *server) (state.Plan, error) {
		if s.database == a.Name {
			return state.Plan{}, arguments.Invalid("name", "the state connects to this database; name another as maintenance_db")
		}
		found, err := s.databaseInfo(ctx, a.Name)
		if err != nil {
			return state.Plan{}, err
		}
		canForce, err := scalar[bool](ctx, s, "current_setting('server_version_num')::int >= 130000")
		if err != nil {
			return state.Plan{}, err
		}
		statement := "DROP DATABASE " + identifier(a.Name)
		if canForce {
			statement += " WITH (FORCE)"
		} else {
			statement = ownCatalog + "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = " + literal(a.Name) + ";\n" + statement
		}
		return drop(env, s, s.sharedKey("database", a.Name), found, statement)
	})
}
