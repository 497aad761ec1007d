package postgres

import (
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// The positions of the arguments that say how a function reaches the server.
const (
	usualOrder    = "user host port maintenance_db password runas"
	languageOrder = "maintenance_db user host port password runas"
	schemaOrder   = "user db_user db_password db_host db_port"
)

// Functions lists the postgres.* execution functions.
func Functions() []funcs.Definition {
	lists := func(of listing) func() any { return funcs.Defaults(listFunc{of: of}) }
	gets := func(of listing) func() any { return funcs.Defaults(getFunc{listFunc: listFunc{of: of}}) }
	has := func(of listing) func() any {
		return funcs.Defaults(getFunc{listFunc: listFunc{of: of}, onlyExistence: true})
	}
	definitions := []funcs.Definition{
		{Name: "postgres.version", Summary: "Returns the server's version.", New: funcs.Defaults(versionFunc{}), Order: usualOrder, Recorded: true},
		{Name: "postgres.psql_query", Summary: "Returns the rows of a query, as mappings of texts. It can change data only with write=True.",
			New: funcs.Defaults(queryFunc{}), Order: "query " + usualOrder + " write", Effect: funcs.RunsCommand},
		{Name: "postgres.db_list", Summary: "Returns the databases, each with its owner, encoding and locale.", New: lists(databaseListing), Order: usualOrder},
		{Name: "postgres.db_exists", Summary: "Tells whether a database exists.", New: has(databaseListing), Order: "name " + usualOrder},
		{Name: "postgres.user_list", Summary: "Returns the roles, each with its flags and groups.", New: lists(roleListing),
			Order: usualOrder + " return_password", Unsupported: []string{"return_password=False"}},
		{Name: "postgres.role_get", Summary: "Returns a role's flags and groups, or None.", New: gets(roleListing),
			Order: "name " + usualOrder + " return_password", Unsupported: []string{"return_password=False"}},
		{Name: "postgres.user_exists", Summary: "Tells whether a role exists.", New: has(roleListing), Order: "name " + usualOrder},
		{Name: "postgres.tablespace_list", Summary: "Returns the tablespaces, each with its owner and folder.", New: lists(tablespaceListing), Order: usualOrder},
		{Name: "postgres.tablespace_exists", Summary: "Tells whether a tablespace exists.", New: has(tablespaceListing), Order: "name " + usualOrder},
		{Name: "postgres.available_extensions", Summary: "Returns the extensions that the server has files for.", New: lists(offeredListing), Order: usualOrder},
		{Name: "postgres.get_available_extension", Summary: "Returns an extension that the server has files for, or None.", New: gets(offeredListing), Order: "name " + usualOrder},
		{Name: "postgres.is_available_extension", Summary: "Tells whether the server has an extension's files.", New: has(offeredListing), Order: "name " + usualOrder},
		{Name: "postgres.installed_extensions", Summary: "Returns the extensions of a database.", New: lists(extensionListing), Order: usualOrder},
		{Name: "postgres.get_installed_extension", Summary: "Returns an extension of a database, or None.", New: gets(extensionListing), Order: "name " + usualOrder},
		{Name: "postgres.is_installed_extension", Summary: "Tells whether a database has an extension.", New: has(extensionListing), Order: "name " + usualOrder},
		{Name: "postgres.language_list", Summary: "Returns the languages of a database.", New: lists(languageListing), Order: languageOrder},
		{Name: "postgres.language_exists", Summary: "Tells whether a database has a language.", New: has(languageListing), Order: "name " + languageOrder},
		{Name: "postgres.schema_list", Summary: "Returns the schemas of a database, each with its owner.", New: funcs.Defaults(schemaListFunc{}), Order: "dbname " + schemaOrder},
		{Name: "postgres.schema_get", Summary: "Returns a schema's owner and privileges, or None.", New: funcs.Defaults(schemaGetFunc{}), Order: "dbname name " + schemaOrder},
		{Name: "postgres.schema_exists", Summary: "Tells whether a database has a schema.", New: funcs.Defaults(schemaGetFunc{onlyExistence: true}), Order: "dbname name " + schemaOrder},
		{Name: "postgres.privileges_list", Summary: "Returns, for each role, its privileges on an object and whether it may pass them on.",
			New: funcs.Defaults(privilegesListFunc{Schema: "public"}), Order: "name object_type prepend " + languageOrder},
		{Name: "postgres.has_privileges", Summary: "Tells whether a role was granted privileges on an object.",
			New: funcs.Defaults(hasPrivilegesFunc{access: access{Schema: "public"}}), Order: "name object_name object_type privileges grant_option prepend " + languageOrder},
		{Name: "postgres.datadir_exists", Summary: "Tells whether a folder holds a cluster's data.", New: funcs.Defaults(dataFolderFunc{})},
		{Name: "postgres.cluster_list", Summary: "Returns Debian's clusters, each as version/name.", New: funcs.Defaults(clusterListFunc{}), Needs: needs(clusterLister)},
		{Name: "postgres.cluster_exists", Summary: "Tells whether one of Debian's clusters exists.", New: funcs.Defaults(clusterExistsFunc{Name: "main"}), Needs: needs(clusterLister)},
	}
	for i := range definitions {
		d := &definitions[i]
		d.NeedsTree, d.LikeState = true, true
		if d.Effect != funcs.RunsCommand {
			d.Effect = funcs.ReadsHost
		}
		if d.Needs == nil {
			d.Needs = needs("psql")
		}
	}
	return definitions
}

func needs(program string) func(grains, pillar *value.Dict) string {
	return func(grains, pillar *value.Dict) string {
		if findProgram(grains, pillar, program) == "" {
			return program
		}
		return ""
	}
}

// caller is the arguments that say how a function reaches the server. States have other names for them.
type caller struct {
	User     string `arg:"user"`
	Host     string `arg:"host"`
	Port     string `arg:"port"`
	Database string `arg:"maintenance_db"`
	Password string `arg:"password"`
	RunAs    string `arg:"runas"`
}

func (c caller) open(env *hostfunc.Env) (*server, error) {
	return connection{c.RunAs, c.User, c.Password, c.Host, c.Port}.open(env.Host.View(), env.Grains, env.Pillar, c.Database)
}
