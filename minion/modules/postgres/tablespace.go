package postgres

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type tablespace struct {
	Owner, Location string
	Options         []string // each as name=value

	isNew bool // a dry run is yet to create it
}

func (s *server) tablespace(ctx context.Context, name string) (*tablespace, error) {
	return known[tablespace](ctx, s, s.sharedKey("tablespace", name), `SELECT pg_get_userbyid(spcowner) AS owner,
		pg_tablespace_location(oid) AS location, spcoptions AS options FROM pg_tablespace WHERE spcname = `+literal(name))
}

type tablespacePresent struct {
	Name    string      `arg:"name" doc:"The tablespace."`
	Folder  string      `arg:"directory,required" doc:"Its folder on the server, which must exist and cannot be changed later."`
	Owner   string      `arg:"owner" doc:"The role that owns it."`
	Options *value.Dict `arg:"options" doc:"Its parameters, such as seq_page_cost."`
	maintenance
}

func (p *tablespacePresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	folder, fault := files.Absolute("directory", p.Folder)
	return p.plan(env, p.Database, cmp.Or(fault, checkRequiredName("name", p.Name), checkName("owner", p.Owner)), func(s *server) (state.Plan, error) {
		old, err := s.tablespace(ctx, p.Name)
		if err = cmp.Or(err, existing(ctx, s.role, "role", p.Owner)); err != nil {
			return state.Plan{}, err
		}
		if old == nil {
			return p.create(ctx, env, s, folder)
		}
		if path.Clean(old.Location) != path.Clean(folder) {
			return state.Plan{}, arguments.Invalid("directory", "the tablespace %s is at %s, and cannot be moved", p.Name, old.Location)
		}
		after, changes, alter, statements := *old, map[string]any{}, "ALTER TABLESPACE "+identifier(p.Name), []string(nil)
		if p.Owner != "" && p.Owner != old.Owner {
			after.Owner, changes["owner"], statements = p.Owner, p.Owner, append(statements, alter+" OWNER TO "+identifier(p.Owner))
		}
		if list, changed := p.setOptions(&after); list != "" {
			changes["options"], statements = changed, append(statements, alter+" SET "+list)
		}
		if statements != nil {
			s.act(env, host.Facts{s.sharedKey("tablespace", p.Name): &after}, inTransaction(statements...))
		}
		return alters("tablespace", p.Name, changes)
	})
}

func (p *tablespacePresent) create(ctx context.Context, env *state.Env, s *server, folder string) (state.Plan, error) {
	if s.DBHost == "" || path.IsAbs(s.DBHost) {
		if _, err := env.Host.Stat(folder); host.IsMissing(err) {
			return state.Plan{}, state.Missing("the folder %s does not exist", folder)
		}
	}
	owner, err := s.ownerOr(ctx, p.Owner)
	if err != nil {
		return state.Plan{}, err
	}
	after := &tablespace{Owner: owner, Location: folder, isNew: true}
	statement := "CREATE TABLESPACE " + identifier(p.Name) + option("OWNER", identifier, p.Owner) + " LOCATION " + literal(folder)
	if list, _ := p.setOptions(after); list != "" {
		statement += " WITH " + list
	}
	s.act(env, host.Facts{s.sharedKey("tablespace", p.Name): after}, statement)
	return creates(env, "tablespace", p.Name)
}

// setOptions gives a tablespace the options that it lacks, and returns those as SQL and for the report.
func (p *tablespacePresent) setOptions(t *tablespace) (list string, changed map[string]any) {
	var items []string
	changed = map[string]any{}
	for key, v := range p.Options.All() {
		name, text := strings.ToLower(value.Str(key)), value.Str(v)
		if !slices.Contains(t.Options, name+"="+text) {
			t.Options = append(slices.DeleteFunc(slices.Clone(t.Options), func(o string) bool { return strings.HasPrefix(o, name+"=") }), name+"="+text)
			changed[name], items = text, append(items, identifier(name)+" = "+literal(text))
		}
	}
	if items == nil {
		return "", nil
	}
	return "(" + strings.Join(items, ", ") + ")", changed
}

type tablespaceAbsent struct {
	Name string `arg:"name" doc:"The tablespace."`
	maintenance
}

func (a *tablespaceAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.Database, checkRequiredName("name", a.Name), func(s *server) (state.Plan, error) {
		found, err := s.tablespace(ctx, a.Name)
		if err != nil {
			return state.Plan{}, err
		}
		return drop(env, s, s.sharedKey("tablespace", a.Name), found, "DROP TABLESPACE "+identifier(a.Name))
	})
}
