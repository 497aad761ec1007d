package mysql

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/state"
)

const (
	localhost = "localhost"
	usualPort = "3306"
	// maxIncludeDepth ends option files that include each other.
	maxIncludeDepth = 10
)

// connection is the arguments that say how a state or a function reaches the server.
type connection struct {
	ConnectionHost     *string `arg:"connection_host" doc:"The server's host, in place of the setting mysql.host. By default the local socket is used."`
	ConnectionPort     *string `arg:"connection_port" doc:"The server's port, in place of the setting mysql.port."`
	ConnectionSocket   *string `arg:"connection_unix_socket" doc:"The server's socket, in place of the setting mysql.unix_socket."`
	ConnectionUser     *string `arg:"connection_user" doc:"The account to connect as, in place of the setting mysql.user. By default root."`
	ConnectionPassword *string `arg:"connection_pass" doc:"Its password, in place of the setting mysql.pass."`
	ConnectionDatabase *string `arg:"connection_db" doc:"The database to connect to, in place of the setting mysql.db."`
	ConnectionCharset  *string `arg:"connection_charset" doc:"The character set of a query, in place of the setting mysql.charset. Names are always UTF-8."`
	OptionFile         *string `arg:"connection_default_file" doc:"An option file with the connection, such as /etc/mysql/debian.cnf. The settings are then not used."`
	OptionGroup        *string `arg:"connection_default_group" doc:"A group of the option file that is read besides [client]."`
}

// findClient returns the client's name, or "".
func findClient() string {
	for _, name := range []string{"mariadb", "mysql"} {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return ""
}

// options returns the client's options by their names. The arguments win over the settings, and those over an option file.
func (c connection) options(view host.View, grains, pillar *value.Dict) (map[string]string, error) {
	setting := func(given *string, key string) string {
		if given != nil || c.OptionFile != nil && key != "charset" {
			return *cmp.Or(given, new(""))
		}
		return database.Setting(grains, pillar, "mysql."+key)
	}
	options := map[string]string{}
	file, group := setting(c.OptionFile, "default_file"), setting(c.OptionGroup, "default_group")
	if file == "" && group != "" {
		return nil, arguments.Invalid("connection_default_group", "name its file as connection_default_file")
	} else if file != "" {
		if err := readOptions(view, file, group, options, 0); err != nil {
			return nil, &arguments.Error{Name: "connection_default_file", Err: err}
		}
	}
	for name, text := range map[string]string{
		"host": setting(c.ConnectionHost, "host"), "port": setting(c.ConnectionPort, "port"), "socket": setting(c.ConnectionSocket, "unix_socket"),
		"user": setting(c.ConnectionUser, "user"), "password": setting(c.ConnectionPassword, "pass"), "database": setting(c.ConnectionDatabase, "db"),
		"default-character-set": setting(c.ConnectionCharset, "charset"),
	} {
		if text != "" {
			options[name] = text
		}
	}
	// As in the client's library, localhost stands for the socket. Another port, though, must be another server.
	if cmp.Or(options["host"], localhost) == localhost && options["protocol"] == "" {
		if options["socket"] == "" && cmp.Or(options["port"], usualPort) != usualPort {
			options["protocol"] = "tcp"
		} else {
			delete(options, "port")
		}
	}
	return options, nil
}

// readOptions adds the options about the connection from a file. The client cannot read it for us, since a password
// there would win over the state's, and other options would change its output.
func readOptions(view host.View, file, group string, options map[string]string, depth int) error {
	if !path.IsAbs(file) || depth > maxIncludeDepth {
		return fmt.Errorf("%s is not an absolute path, or includes itself", file)
	}
	text, err := view.ReadFile(file)
	applies := false
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		if directive, target, _ := strings.Cut(line, " "); directive == "!include" || directive == "!includedir" {
			for _, name := range included(view, directive == "!includedir", strings.TrimSpace(target)) {
				err = cmp.Or(err, readOptions(view, name, group, options, depth+1))
			}
		} else if header, isHeader := strings.CutPrefix(line, "["); isHeader {
			header, _, _ = strings.Cut(header, "]")
			applies = slices.ContainsFunc([]string{"client", "client-server", "client-mariadb", group}, func(g string) bool { return strings.EqualFold(g, strings.TrimSpace(header)) })
		} else if name, text, _ := strings.Cut(line, "="); applies {
			if name = strings.ReplaceAll(strings.TrimSpace(name), "_", "-"); connectionOption.MatchString(name) {
				options[name] = optionValue(strings.TrimSpace(text))
			}
		}
	}
	return err
}

var connectionOption = regexp.MustCompile(`^(host|port|socket|protocol|user|password|database|default-character-set|(skip-|disable-)?(ssl|tls)[a-z-]*)$`)

func included(view host.View, isFolder bool, target string) []string {
	if !isFolder {
		return []string{target}
	}
	names, _ := view.ReadDir(target) // a package names the folder before another makes it
	names = slices.DeleteFunc(names, func(name string) bool { return path.Ext(name) != ".cnf" })
	for i, name := range names {
		names[i] = path.Join(target, name)
	}
	return names
}

var quotedValue = regexp.MustCompile(`^(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')\s*(?:#.*)?$`)

func optionValue(text string) string {
	if parts := quotedValue.FindStringSubmatch(text); parts != nil {
		text = parts[1] + parts[2]
	} else {
		text, _, _ = strings.Cut(text, "#")
		text = strings.TrimSpace(text)
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\s`, " ", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\b`, "\b").Replace(text)
}

func (c connection) open(view host.View, grains, pillar *value.Dict) (*server, error) {
	s := &server{program: findClient(), view: view}
	if s.program == "" {
		return nil, state.Missing("neither the program mariadb nor mysql is installed")
	}
	var err error
	s.options, err = c.options(view, grains, pillar)
	return s, err
}

// with returns the same connection with another option.
func (s *server) with(option, text string) *server {
	other := *s
	other.options = maps.Clone(s.options)
	other.options[option] = text
	return &other
}

// plan makes a state's plan with the server, unless its arguments have a fault.
func (c connection) plan(env *state.Env, fault error, makePlan func(*server) (state.Plan, error)) (state.Plan, error) {
	if fault != nil {
		return state.Plan{}, fault
	}
	s, err := c.open(env.Host.View, env.Renderer.Node().Grains, env.Renderer.Node().Pillar)
	if err != nil {
		return state.Plan{}, err
	}
	plan, err := makePlan(s)
	return database.Conclude(env, plan, err)
}
