package mysql

import (
	"cmp"
	"context"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type userAbsent struct {
	Name string `arg:"name" doc:"The user."`
	Host string `arg:"host" doc:"Where the user connects from, or % for anywhere."`
	connection
}

func (a *userAbsent) check() error {
	return cmp.Or(edit.OneLine("name", a.Name), edit.OneLine("host", a.Host))
}

func (a *userAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name := accountName{a.Name, a.Host}
	return a.plan(env, a.check(), func(s *server) (state.Plan, error) {
		if found, err := s.account(ctx, name); err != nil || found == nil {
			return state.Plan{Comment: "There is no account " + name.String(), Unsure: env.MayCreate("it")}, err
		}
		s.act(env, host.Facts{s.key("account", name.String()): (*account)(nil)}, "DROP USER "+name.sql())
		return state.Plan{Comment: "Drop the account " + name.String(), Changes: report.Changes{a.Name: "Absent"}}, nil
	})
}

type userPresent struct {
	userAbsent
	Password     string `arg:"password" doc:"The password."`
	Hash         string `arg:"password_hash" doc:"The password as the server stores it. It yields to password."`
	Passwordless bool   `arg:"allow_passwordless" doc:"Allow an account that has no password."`
	Socket       bool   `arg:"unix_socket" doc:"Let the node's user of the same name in through the socket, with no password."`
	Plugin       string `arg:"auth_plugin" doc:"The plugin that checks the password. By default the account's own, and for a new one mysql_native_password if the server has it."`
}

func (p *userPresent) check() error {
	switch hasSecret := p.Password+p.Hash != ""; {
	case p.Host == "":
		return arguments.Invalid("host", "it must not be empty; write '%%' for any host")
	case !hasSecret && !p.Passwordless && !p.Socket:
		return arguments.Invalid("password", "give one of password and password_hash, or say allow_passwordless or unix_socket")
	case p.Socket && hasSecret:
		return arguments.Invalid("unix_socket", "such an account has no password; give only one of them")
	case p.Socket && p.Host != localhost:
		return arguments.Invalid("unix_socket", "it needs the host localhost")
	case p.Password != "" && p.Plugin != "" && verifiers[p.Plugin] == nil:
		return arguments.Unsupported("auth_plugin", "a password for %s cannot be compared; give password_hash", p.Plugin)
	}
	return cmp.Or(p.userAbsent.check(), checkWord("auth_plugin", p.Plugin))
}

func (p *userPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name := accountName{p.Name, p.Host}
	return p.plan(env, p.check(), func(s *server) (state.Plan, error) {
		old, err := s.account(ctx, name)
		if isDenial(err) && p.Name == s.user() && p.Password != "" { // the state has set the password that it connects with
			s = s.with("password", p.Password)
			old, err = s.account(ctx, name)
		}
		if err != nil || old != nil && p.isMetBy(old) {
			return state.Plan{Comment: "The account " + name.String() + " is as declared"}, err
		}
		after, clause, err := p.identification(ctx, s, cmp.Or(old, &account{}))
		if err != nil {
			return state.Plan{}, err
		}
		predicted := host.Facts{s.key("account", name.String()): after, s.key(loginsChange, p.Name): true}
		if old != nil {
			s.act(env, predicted, "ALTER USER "+name.sql()+clause)
			return state.Plan{Comment: "Change how " + name.String() + " logs in", Changes: report.Changes{p.Name: "Updated"}}, nil
		}
		predicted[s.key("grants", name.String())] = grants{}
		s.act(env, predicted, "CREATE USER "+name.sql()+clause)
		return state.Plan{Comment: "Create the account " + name.String(), Changes: report.Changes{p.Name: "Present"}, Unsure: env.MayCreate("it")}, nil
	})
}

func (p *userPresent) isMetBy(a *account) bool {
	switch {
	case p.Socket:
		return a.usesSocket()
	case p.Plugin != "" && p.Plugin != a.plugin:
		return false
	case p.Password != "":
		return a.hasPassword(p.Password)
	case p.Hash != "":
		return a.hasHash(p.Hash)
	}
	return a.hasNoPassword()
}

// identification returns the account as it will be, and the clause of CREATE USER or ALTER USER that makes it so.
func (p *userPresent) identification(ctx context.Context, s *server, old *account) (*account, string, error) {
	isMariaDB, err := s.isMariaDB(ctx)
	if err != nil {
		return nil, "", err
	}
	plugin, err := p.plugin(ctx, s, old, isMariaDB)
	after, clause := &account{plugin: plugin, tls: old.tls, password: p.Password}, " IDENTIFIED WITH "+identifier(plugin)
	switch {
	case p.Password != "" && isMariaDB:
		clause += " USING PASSWORD(" + literal(p.Password) + ")"
	case p.Password != "":
		clause += " BY " + literal(p.Password)
	case p.Hash != "":
		after.hash, clause = p.Hash, clause+" AS "+literal(p.Hash)
	case !isMariaDB && verifiers[plugin] != nil: // or MySQL would expire the password
		clause += " BY ''"
	}
	return after, clause, err
}

func (p *userPresent) plugin(ctx context.Context, s *server, old *account, isMariaDB bool) (string, error) {
	candidates := []string{nativePlugin, "caching_sha2_password"}
	switch {
	case p.Socket && isMariaDB:
		candidates = []string{"unix_socket"}
	case p.Socket:
		candidates = []string{"auth_socket"}
	case p.Plugin != "":
		candidates = []string{p.Plugin}
	case old.plugin == "" || old.usesSocket():
	case p.Password != "" && verifiers[old.plugin] == nil:
		return "", arguments.Invalid("password", "the account uses the plugin %s, whose passwords cannot be compared; give auth_plugin or password_hash", old.plugin)
	default:
		return old.plugin, nil
	}
	active, err := s.rows(ctx, "SELECT PLUGIN_NAME FROM information_schema.PLUGINS WHERE PLUGIN_TYPE = 'AUTHENTICATION' AND PLUGIN_STATUS = 'ACTIVE'")
	for _, name := range candidates {
		if slices.Contains(active.first(), name) {
			return name, nil
		}
	}
	return "", cmp.Or(err, state.Missing("the server has not loaded the plugin %s", candidates[0]))
}
