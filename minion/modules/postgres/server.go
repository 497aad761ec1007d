package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// superuser is the name of the server's account on the node, of its first role, and of the database that is always there.
const superuser = "postgres"

// noConnection is psql's exit code for a connection that failed.
const noConnection = 2

// connection is the arguments that say how a state reaches the server.
type connection struct {
	RunAs      string `arg:"user" doc:"The account that runs psql. For a local server it is postgres by default."`
	DBUser     string `arg:"db_user" doc:"The role to connect as, in place of the setting postgres.user."`
	DBPassword string `arg:"db_password" doc:"Its password, in place of the setting postgres.pass."`
	DBHost     string `arg:"db_host" doc:"The server's host or socket folder, in place of the setting postgres.host."`
	DBPort     string `arg:"db_port" doc:"The server's port, in place of the setting postgres.port."`
}

// maintenance is a connection with the database to connect to.
type maintenance struct {
	Database string `arg:"maintenance_db" doc:"The database to connect to, in place of the setting postgres.maintenance_db. By default postgres."`
	connection
}

// server is one database of a server, as one role reaches it.
type server struct {
	connection
	database, program string
	timeout           time.Duration
	view              host.View
}

// findProgram returns the path of one of PostgreSQL's programs, or "".
func findProgram(grains, pillar *value.Dict, name string) string {
	found, err := exec.LookPath(name)
	if folder := database.Setting(grains, pillar, "postgres.bins_dir"); err != nil && path.IsAbs(folder) {
		found, err = exec.LookPath(path.Join(folder, name))
	}
	if err != nil {
		return ""
	}
	return found
}

func (c connection) open(view host.View, grains, pillar *value.Dict, name string) (*server, error) {
	setting := func(given, key string) string {
		if given != "" {
			return given
		}
		return database.Setting(grains, pillar, "postgres."+key)
	}
	c.DBUser, c.DBPassword, c.DBHost, c.DBPort = setting(c.DBUser, "user"), setting(c.DBPassword, "pass"), setting(c.DBHost, "host"), setting(c.DBPort, "port")
	if c.RunAs == "" && (c.DBHost == "" || path.IsAbs(c.DBHost)) {
		c.RunAs = superuser
	}
	s := &server{connection: c, database: cmp.Or(setting(name, "maintenance_db"), superuser), program: findProgram(grains, pillar, "psql"), view: view}
	seconds, err := strconv.ParseFloat(cmp.Or(setting("", "timeout"), "0"), 64)
	switch {
	case err != nil || !(seconds >= 0 && seconds < 1e9):
		return nil, errors.New("the setting postgres.timeout must be a number of seconds")
	case s.program == "":
		return nil, state.Missing("the program psql is not installed")
	}
	s.timeout = time.Duration(seconds * float64(time.Second))
	return s, nil
}

// plan makes a state's plan with the server, unless its arguments have a fault.
func (c connection) plan(env *state.Env, name string, fault error, makePlan func(*server) (state.Plan, error)) (state.Plan, error) {
	if fault != nil {
		return state.Plan{}, fault
	}
	node := env.Renderer.Node()
	s, err := c.open(env.Host.View, node.Grains, node.Pillar, name)
	if err != nil {
		return state.Plan{}, err
	}
	if _, changes := host.Fact[bool](s.view, clustersChange{}); changes {
		return database.Conclude(env, state.Plan{}, database.Unsure("an earlier state creates or deletes a cluster"))
	}
	plan, err := makePlan(s)
	return database.Conclude(env, plan, err)
}

// in returns the same connection to another database.
func (s *server) in(name string) *server {
	other := *s
	other.database = name
	return &other
}

// key names the fact that predicts an object. Objects that all databases share have no database.
type key struct{ host, port, database, kind, name string }

func (s *server) sharedKey(kind, name string) key {
	where := s.DBHost
	if path.IsAbs(where) || where == "localhost" || where == "127.0.0.1" || where == "::1" {
		where = ""
	}
	return key{host: where, port: cmp.Or(s.DBPort, "5432"), kind: kind, name: name}
}

func (s *server) key(kind, name string) key {
	k := s.sharedKey(kind, name)
	k.database = s.database
	return k
}

// run gives SQL to psql on its standard input. The connection is in the environment, where no other user can read
// the password, and where libpq does not take a database's name for a list of settings.
func (s *server) run(ctx context.Context, run runner, sql string) (string, error) {
	env := []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "PGCLIENTENCODING=UTF8", "PGCONNECT_TIMEOUT=30", "PGAPPNAME=kminion"}
	for name, text := range map[string]string{"PGUSER": s.DBUser, "PGPASSWORD": s.DBPassword, "PGHOST": s.DBHost, "PGPORT": s.DBPort, "PGDATABASE": s.database} {
		if text != "" {
			env = append(env, name+"="+text)
		}
	}
	result, err := run(ctx, process.Command{
		Argv:  []string{s.program, "--no-psqlrc", "--no-password", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"},
		Stdin: "SET client_min_messages = error;\n" + sql + "\n", User: s.RunAs, Dir: "/", CleanEnv: true, Env: env, Timeout: s.timeout,
	})
	if _, unknown := errors.AsType[user.UnknownUserError](err); unknown {
		return "", state.Missing("%v", err)
	} else if err != nil {
		return "", err
	}
	if result.Code == noConnection && !result.TimedOut {
		return "", database.Unreachable("PostgreSQL cannot be reached: %s", strings.Join(strings.Fields(strings.TrimPrefix(result.Stderr, "psql: error:")), " "))
	}
	return result.Whole("psql")
}

type runner func(context.Context, process.Command) (process.Result, error)

// ownCatalog keeps the owner of a database from putting functions of their own into our statements.
const ownCatalog = "SET search_path = pg_catalog;\n"

// source returns where a question about this database goes. For one that a dry run is yet to create, that is its template.
func (s *server) source() (*server, error) {
	db, predicted := host.Fact[*databaseInfo](s.view, s.sharedKey("database", s.database))
	switch {
	case !predicted:
		return s, nil
	case db == nil:
		return nil, fmt.Errorf("an earlier state drops the database %s", s.database)
	case db.template == "":
		return s, nil
	}
	template, predicted := host.Fact[*databaseInfo](s.view, s.sharedKey("database", db.template))
	if !db.canReadTemplate || predicted && (template == nil || template.template != "") {
		return nil, database.Unsure("the database " + s.database + " is still to be created")
	}
	return s.in(db.template), nil
}

// rows decodes the rows of a query by the names of its columns. The preamble is statements that print nothing.
func rows[T any](ctx context.Context, s *server, preamble, query string) ([]T, error) {
	source, err := s.source()
	if err != nil {
		return nil, err
	}
	if r, predicted := host.Fact[*role](s.view, s.sharedKey("role", s.DBUser)); predicted && r != nil && r.loginChanges {
		return nil, database.Unsure("an earlier state changes how " + s.DBUser + " logs in")
	}
	text, err := source.run(ctx, s.view.Query, preamble+ownCatalog+"SELECT coalesce(json_agg(answer), '[]') FROM ("+query+") answer;")
	if err != nil {
		return nil, err
	}
	var all []T
	if err := json.Unmarshal([]byte(text), &all); err != nil {
		return nil, fmt.Errorf("the answer of psql: %w", err)
	}
	return all, nil
}

// row returns the first row of a query, or nil.
func row[T any](ctx context.Context, s *server, query string) (*T, error) {
	all, err := rows[T](ctx, s, "", query)
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

// scalar returns the value of an expression.
func scalar[T any](ctx context.Context, s *server, expression string) (T, error) {
	found, err := row[struct{ V T }](ctx, s, "SELECT "+expression+" AS v")
	if found == nil {
		return *new(T), err
	}
	return found.V, nil
}

// known returns an object as an earlier state of a dry run leaves it, or else as a query finds it. Nil is for none.
func known[T any](ctx context.Context, s *server, k key, query string) (*T, error) {
	return database.Known(s.view, k, func() (*T, error) { return row[T](ctx, s, query) })
}

// existing fails for an object that an argument names and that does not exist.
func existing[T any](ctx context.Context, find func(context.Context, string) (*T, error), kind, name string) error {
	if name == "" {
		return nil
	}
	found, err := find(ctx, name)
	if err == nil && found == nil {
		return state.Missing("the %s %s does not exist", kind, name)
	}
	return err
}

// act proposes statements, which run in turn up to the first that fails.
func (s *server) act(env *state.Env, predicted host.Facts, statements ...string) {
	database.Act(env, predicted, func(ctx context.Context, live *host.Live) error {
		_, err := s.run(ctx, live.Run, strings.Join(statements, ";\n")+";")
		return err
	})
}

// inTransaction makes statements succeed or fail together.
func inTransaction(statements ...string) string {
	return "BEGIN;\n" + strings.Join(statements, ";\n") + ";\nCOMMIT"
}

// creates is the plan of a state that has proposed to create an object.
func creates(env *state.Env, kind, name string) (state.Plan, error) {
	what := "the " + kind + " " + name
	return state.Plan{Comment: "Create " + what, Changes: report.Changes{name: "Present"}, Unsure: env.MayCreate(what)}, nil
}

// alters is the plan of a state whose object exists, and that has proposed these changes, if any.
func alters(kind, name string, changes map[string]any) (state.Plan, error) {
	if len(changes) == 0 {
		return state.Plan{Comment: "The " + kind + " " + name + " is as declared"}, nil
	}
	return state.Plan{Comment: "Alter the " + kind + " " + name, Changes: report.Changes{name: changes}}, nil
}

// drop plans the statement that drops an object, if that was found.
func drop[T any](env *state.Env, s *server, k key, found *T, statement string) (state.Plan, error) {
	what := k.kind + " " + k.name
	if found == nil {
		return state.Plan{Comment: "There is no " + what, Unsure: env.MayCreate("the " + what)}, nil
	}
	s.act(env, host.Facts{k: (*T)(nil)}, statement)
	return state.Plan{Comment: "Drop the " + what, Changes: report.Changes{k.name: "Absent"}}, nil
}
