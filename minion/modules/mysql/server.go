package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// server is a server, as one account reaches it.
type server struct {
	program string
	options map[string]string
	view    host.View
}

// key names the fact that predicts an object of a server.
type key struct{ server, kind, name string }

func (s *server) key(kind, name string) key {
	where := s.options["host"]
	if where == localhost || where == "127.0.0.1" || where == "::1" {
		where = ""
	}
	return key{where + ":" + cmp.Or(s.options["port"], usualPort), kind, name}
}

func (s *server) user() string { return cmp.Or(s.options["user"], "root") }

type runner func(context.Context, process.Command) (process.Result, error)

// serverError is an error that the server or the client has numbered.
type serverError struct {
	code int
	text string
}

func (e *serverError) Error() string { return e.text }

// isDenial reports whether the server has refused the account or its password.
func isDenial(err error) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && (e.code == 1045 || e.code == 1698)
}

var errorLine = regexp.MustCompile(`(?m)^ERROR (\d+) .*`)

// failure takes only the error's own line from what the client has printed, and from that no part of the statement,
// which may hold a password.
func (s *server) failure(result process.Result) error {
	lines := errorLine.FindAllStringSubmatch(result.Stderr, -1)
	if lines == nil {
		said, _, _ := strings.Cut(result.Stderr, "--------------")
		return process.Result{Code: result.Code, Stderr: said}.Err(s.program)
	}
	last := lines[len(lines)-1]
	code, _ := strconv.Atoi(last[1]) // digits
	text, _, _ := strings.Cut(last[0], "; check the manual")
	text, _, _ = strings.Cut(text, " near '")
	if err := (&serverError{code, text}); code < 2000 || code >= 3000 { // the client has these numbers
		if strings.Contains(text, " at line ") {
			return err
		}
		return database.Unreachable("MySQL refuses the connection: %w", err)
	}
	return database.Unreachable("MySQL cannot be reached: %s", text)
}

// run gives SQL to the client on its standard input, and the password in its environment, which no other user can read.
func (s *server) run(ctx context.Context, run runner, sql string) ([]resultSet, error) {
	// In binary mode the client takes no line for a command of its own, but for DELIMITER.
	argv := []string{s.program, "--no-defaults", "--batch", "--binary-mode", "--xml", "--local-infile=0", "--connect-timeout=30"}
	env := []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	for _, name := range slices.Sorted(maps.Keys(s.options)) {
		switch text := s.options[name]; {
		case name == "password":
			env = append(env, "MYSQL_PWD="+text)
		case text != "":
			argv = append(argv, "--"+name+"="+text)
		case strings.Contains(name, "ssl"):
			argv = append(argv, "--"+name)
		}
	}
	result, err := run(ctx, process.Command{Argv: argv, Stdin: sql + "\n", Dir: "/", CleanEnv: true, Env: env})
	switch {
	case err != nil:
		return nil, err
	case result.Code != 0:
		return nil, s.failure(result)
	case len(result.Stdout) >= process.MaxOutput:
		return nil, errLongAnswer
	}
	return parseResults(result.Stdout), nil
}

var errLongAnswer = fmt.Errorf("the server's answer is past the limit of %d MiB for captured output", process.MaxOutput>>20)

// runOwn is run for statements that we have written.
func (s *server) runOwn(ctx context.Context, run runner, sql string) ([]resultSet, error) {
	return s.with("default-character-set", "utf8mb4").run(ctx, run, ownMode+sql+";")
}

// resultSet is the rows of one statement. Each maps its columns, in order, to a text or to nil.
type resultSet []*value.Dict

// The client's XML is the one form that tells results and nulls apart. It is not well formed for all data, so an XML parser would refuse it.
var resultTag = regexp.MustCompile(`<resultset |<row>|<field name="([^"]*)"(?:>([^<]*)</field>|( xsi:nil))`)

func parseResults(text string) (sets []resultSet) {
	var row *value.Dict
	for _, tag := range resultTag.FindAllStringSubmatch(text, -1) {
		switch {
		case tag[0] == "<resultset ":
			sets = append(sets, nil)
		case tag[0] == "<row>" && sets != nil:
			row = value.NewDict()
			sets[len(sets)-1] = append(sets[len(sets)-1], row)
		case row == nil:
		case tag[3] != "":
			row.Set(html.UnescapeString(tag[1]), nil)
		default:
			row.Set(html.UnescapeString(tag[1]), html.UnescapeString(tag[2]))
		}
	}
	return sets
}

// text returns a row's value in a column, and "" for a null.
func text(row *value.Dict, column string) string {
	found, _ := row.Get(column).(string)
	return found
}

// first returns the values of the first column.
func (r resultSet) first() []string {
	texts := make([]string, len(r))
	for i, row := range r {
		_, v := row.At(0)
		texts[i], _ = v.(string)
	}
	return texts
}

// loginsChange is the kind of the fact that a dry run leaves out a change of how a user logs in, or of what it may do.
const loginsChange = "logins"

// rows returns the answer to one statement.
func (s *server) rows(ctx context.Context, query string) (resultSet, error) {
	sets, err := s.runOwn(ctx, s.view.Query, query)
	if _, changes := host.Fact[bool](s.view, s.key(loginsChange, s.user())); changes && err != nil {
		return nil, database.Unsure("an earlier state changes the account " + s.user())
	}
	if len(sets) == 0 {
		return nil, err
	}
	return sets[0], nil
}

// row returns the answer to a statement that gives one row.
func (s *server) row(ctx context.Context, query string) (*value.Dict, error) {
	all, err := s.rows(ctx, query)
	if len(all) == 0 {
		return nil, cmp.Or(err, errors.New(s.program+" printed no answer"))
	}
	return all[0], nil
}

func (s *server) isMariaDB(ctx context.Context) (bool, error) {
	row, err := s.row(ctx, "SELECT VERSION() AS version")
	return strings.Contains(text(row, "version"), "MariaDB"), err
}

// act proposes a statement.
func (s *server) act(env *state.Env, predicted host.Facts, statement string) {
	database.Act(env, predicted, func(ctx context.Context, live *host.Live) error {
		_, err := s.runOwn(ctx, live.Run, statement)
		return err
	})
}
