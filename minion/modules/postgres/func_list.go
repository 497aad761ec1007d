package postgres

import (
	"context"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// listing is a query whose column key names the objects of one kind.
type listing struct {
	query  string
	isJSON bool // the column value has what is told of each; otherwise that is the other columns, as texts
}

var (
	databaseListing = listing{query: `SELECT datname AS key, pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
		datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
		FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace`}
	tablespaceListing = listing{query: `SELECT spcname AS key, pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL", spcoptions AS "Opts",
		pg_tablespace_location(oid) AS "Location" FROM pg_tablespace`}
	schemaListing    = listing{query: `SELECT nspname AS key, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace`}
	offeredListing   = listing{query: `SELECT name AS key, * FROM pg_available_extensions()`}
	extensionListing = listing{query: `SELECT extname AS key, e.*, nspname AS schema_name FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace`}
	languageListing  = listing{query: `SELECT lanname AS key, to_json(lanname) AS value FROM pg_language`, isJSON: true}
	roleListing      = listing{isJSON: true, query: `SELECT rolname AS key, json_build_object('superuser', rolsuper, 'inherits privileges', rolinherit,
		'can create roles', rolcreaterole, 'can create databases', rolcreatedb, 'can update system catalogs', NULL, 'can login', rolcanlogin,
		'replication', rolreplication, 'connections', nullif(rolconnlimit, -1), 'expiry time', nullif(rolvaliduntil, 'infinity')::timestamp(0)::text,
		'defaults variables', coalesce(rolconfig::text, ''),
		'groups', ARRAY(SELECT DISTINCT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid)) AS value FROM pg_roles r`}
)

// read returns the objects by their names: all, or the one with the given name.
func (l listing) read(ctx context.Context, s *server, name *string) (*value.Dict, error) {
	query := "SELECT * FROM (" + l.query + ") listing"
	if name != nil {
		query += " WHERE key = " + literal(*name)
	}
	all, err := s.table(ctx, ownCatalog+readOnly, query+" ORDER BY key")
	if err != nil {
		return nil, err
	}
	objects := value.NewDict()
	for _, row := range all {
		key, _ := row.Delete("key")
		var told value.Value = row
		if l.isJSON {
			if told, err = codec.ParseJSON("the answer of psql", []byte(value.Str(row.Get("value")))); err != nil {
				return nil, err
			}
		}
		objects.Set(key, told)
	}
	return objects, nil
}

func (l listing) get(ctx context.Context, s *server, name string, onlyExistence bool) (value.Value, error) {
	objects, err := l.read(ctx, s, &name)
	if onlyExistence {
		return objects.Len() > 0, err
	}
	return objects.Get(name), err
}

type listFunc struct {
	caller
	of listing
}

func (f *listFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s, err := f.open(env)
	if err != nil {
		return nil, err
	}
	return f.of.read(ctx, s, nil)
}

type getFunc struct {
	Name string `arg:"name,required"`
	listFunc
	onlyExistence bool
}

func (f *getFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s, err := f.open(env)
	if err != nil {
		return nil, err
	}
	return f.of.get(ctx, s, f.Name, f.onlyExistence)
}

type schemaListFunc struct {
	Database string `arg:"dbname,required"`
	connection
}

func (f *schemaListFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s, err := f.open(env.Host.View(), env.Grains, env.Pillar, f.Database)
	if err != nil {
		return nil, err
	}
	return schemaListing.read(ctx, s, nil)
}

type schemaGetFunc struct {
	Name string `arg:"name,required"`
	schemaListFunc
	onlyExistence bool
}

func (f *schemaGetFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s, err := f.open(env.Host.View(), env.Grains, env.Pillar, f.Database)
	if err != nil {
		return nil, err
	}
	return schemaListing.get(ctx, s, f.Name, f.onlyExistence)
}
