package mysql

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// query is what the states that run a user's SQL share.
type query struct {
	Name      string   `arg:"name" doc:"A name for the report."`
	Database  string   `arg:"database,required" doc:"The database to run it in."`
	Output    string   `arg:"output" doc:"A file for the rows, with a line of column:value for each field. A new one is for root alone."`
	Overwrite bool     `arg:"overwrite" doc:"If False, nothing runs once the output file exists."`
	Checks    bool     `arg:"check_db_exists" doc:"Look for the database first, so that a dry run fails without it too."`
	Flags     []string `arg:"client_flags" doc:"Only multi_statements and multi_results, which are always on."`
	connection
}

var defaultQuery = query{Overwrite: true, Checks: true}

func (q *query) check() error {
	for _, flag := range q.Flags {
		if flag != "multi_statements" && flag != "multi_results" {
			return arguments.Unsupported("client_flags", "the flag %s is not supported", flag)
		}
	}
	if q.Output == "grain" {
		return arguments.Unsupported("output", "a grain is not supported, since every user of a master can read it; name a file")
	} else if q.Output != "" {
		_, err := files.Absolute("output", q.Output)
		return err
	}
	return nil
}

// runUsers is run for a user's SQL, which has the connection's character set and the server's mode.
func (s *server) runUsers(ctx context.Context, run runner, db, sql string) ([]resultSet, error) {
	const charset = "default-character-set"
	return s.with("database", cmp.Or(db, s.options["database"])).with(charset, cmp.Or(s.options[charset], "utf8mb4")).run(ctx, run, sql)
}

func (q *query) run(ctx context.Context, env *state.Env, sql string) (state.Plan, error) {
	return q.plan(env, q.check(), func(s *server) (state.Plan, error) {
		if q.Output != "" && !q.Overwrite {
			if _, err := env.Host.Stat(q.Output); !host.IsMissing(err) {
				return state.Plan{Comment: q.Output + " exists"}, err
			}
		}
		if q.Checks {
			if found, err := s.database(ctx, q.Database); err != nil || found == nil {
				return state.Plan{}, cmp.Or(err, state.Missing("the database %s does not exist", q.Database))
			}
		}
		plan := state.Plan{Comment: "Run the SQL in " + q.Database, Changes: report.Changes{"query": "Executed"}, Input: new(host.Text(sql))}
		action := host.Action{UnknownEffects: host.CommandEffects, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			sets, err := s.runUsers(ctx, live.Run, q.Database, sql)
			if q.Output == "" && errors.Is(err, errLongAnswer) {
				err = nil // nothing needs the rows
			} else if q.Output != "" && err == nil {
				err = writeRows(q.Output, sets)
			}
			return host.Outcome{}, err
		}}
		if q.Output != "" {
			if _, err := env.Host.Stat(path.Dir(q.Output)); err != nil {
				return state.Plan{}, &arguments.Error{Name: "output", Err: err}
			}
			if err := env.Host.RefuseUnsafeLinks(q.Output); err != nil {
				return state.Plan{}, err
			}
			plan.Changes["query"] = "Executed. Output into " + q.Output
		}
		env.Host.Act(action)
		return plan, nil
	})
}

// writeRows keeps the owner and the mode of a file that exists.
func writeRows(name string, sets []resultSet) error {
	var lines strings.Builder
	for _, row := range slices.Concat(sets...) {
		for column, field := range row.All() {
			lines.WriteString(value.Str(column) + ":" + value.Str(field) + "\n")
		}
	}
	return os.WriteFile(name, []byte(lines.String()), 0o600)
}

type queryRun struct {
	query
	SQL string `arg:"query,required" doc:"The statements."`
}

func (r *queryRun) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return r.run(ctx, env, r.SQL)
}

type queryRunFile struct {
	query
	File string `arg:"query_file,required" doc:"A salt:// or http(s):// URL, or a path on the node."`
	Hash string `arg:"source_hash" doc:"The file's checksum, which an http:// URL needs."`
}

func (r *queryRunFile) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	found, err := source.Spec{Source: r.File, Hash: r.Hash, SkipVerify: r.Hash == "" && strings.HasPrefix(r.File, "https://")}.Find(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	sql, err := found.Content.Read()
	if err != nil {
		return state.Plan{}, &arguments.Error{Name: "query_file", Err: err}
	}
	return r.run(ctx, env, strings.TrimPrefix(sql, "\ufeff"))
}
