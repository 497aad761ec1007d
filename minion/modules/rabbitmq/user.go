package rabbitmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type userInfo struct {
	User string
	Tags []string
}

var usersKey = key{kind: "users"}

func passwordKey(user string) key { return key{"password", user} }

func (b broker) users(ctx context.Context) ([]userInfo, error) {
	return list[userInfo](ctx, b, usersKey, "list_users")
}

func (b broker) user(ctx context.Context, name string) (found *userInfo, others []userInfo, err error) {
	all, err := b.users(ctx)
	found, others = find(all, func(u userInfo) bool { return u.User == name })
	return found, others, err
}

// hasNoPassword is Erlang, since no command tells that.
const hasNoPassword = `{ok, User} = rabbit_auth_backend_internal:lookup_user(_1), internal_user:get_password_hash(User) =:= <<>>.`

// hasPassword reports whether a user has this password. The empty one stands for none.
func (b broker) hasPassword(ctx context.Context, name, password string) (bool, error) {
	if predicted, ok := host.Fact[string](b.view, passwordKey(name)); ok {
		return predicted == password, nil
	}
	if password == "" {
		return decode[bool](ctx, b, b.command("eval", hasNoPassword, name))
	}
	result, err := b.query(ctx, b.withPassword("authenticate_user", name, password))
	if result.Code == refusedData {
		return false, nil
	}
	return err == nil, err
}

func checkPassword(password string) error {
	if strings.TrimSpace(password) != password {
		return arguments.Invalid("password", "rabbitmqctl drops white space at its start and end")
	}
	return edit.OneLine("password", password)
}

type userAbsent struct {
	Name string `arg:"name" doc:"The user."`
	client
}

func (a *userAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, edit.Operand("name", a.Name), func(b broker) (state.Plan, error) {
		found, others, err := b.user(ctx, a.Name)
		if found == nil {
			return state.Plan{Comment: "There is no user " + a.Name, Unsure: env.MayCreate("it")}, err
		}
		act(env, host.Facts{usersKey: others}, b.command("delete_user", a.Name))
		return state.Plan{Comment: "Delete the user " + a.Name, Changes: report.Changes{"name": oldAndNew(a.Name, "")}}, nil
	})
}

type userPresent struct {
	userAbsent
	Password    *string        `arg:"password" doc:"The password. Without it a new user has none, and an existing one keeps its own."`
	Force       bool           `arg:"force" doc:"Without a password, remove the one that the user has."`
	Tags        []string       `arg:"tags" doc:"All its tags, such as administrator."`
	Permissions permissionList `arg:"perms" doc:"A list of mappings from a virtual host to the patterns for configure, write and read. Other virtual hosts are left alone."`
}

func (p *userPresent) password() string { return *cmp.Or(p.Password, new("")) }

func (p *userPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	fault := cmp.Or(edit.Operand("name", p.Name), checkPassword(p.password()))
	for _, wanted := range p.Permissions {
		fault = cmp.Or(fault, edit.Operand("perms", wanted.Vhost), edit.OneLine("perms", wanted.Configure, wanted.Write, wanted.Read))
	}
	return p.plan(env, fault, func(b broker) (state.Plan, error) {
		old, others, err := b.user(ctx, p.Name)
		if err != nil {
			return state.Plan{}, err
		}
		plan, granted := state.Plan{Comment: "Change the user " + p.Name, Changes: report.Changes{}}, []permission(nil)
		if old == nil {
			old, plan.Comment, plan.Unsure = &userInfo{User: p.Name}, "Add the user "+p.Name, env.MayCreate("it")
			plan.Changes["user"] = oldAndNew("", p.Name)
			p.add(env, b, append(slices.Clone(others), *old))
		} else if err = p.setPassword(ctx, env, b, plan.Changes); err == nil && p.Permissions != nil {
			granted, err = b.permissions(ctx, p.Name)
		}
		if err != nil {
			return state.Plan{}, err
		}
		if tags := distinct(strings.Fields(strings.Join(p.Tags, " "))); p.Tags != nil && !slices.Equal(tags, distinct(old.Tags)) {
			plan.Changes["tags"] = oldAndNew(distinct(old.Tags), tags)
			act(env, host.Facts{usersKey: append(others, userInfo{p.Name, tags})}, b.command(append([]string{"set_user_tags", "--", p.Name}, tags...)...))
		}
		if err = p.setPermissions(ctx, env, b, granted, plan.Changes); len(plan.Changes) == 0 {
			plan.Comment = "The user " + p.Name + " is as declared"
		}
		return plan, err
	})
}

func distinct(texts []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(texts)))...)
}

// add gives a user that is to have no password a random one at first, since rabbitmqctl wants one.
func (p *userPresent) add(env *state.Env, b broker, all []userInfo) {
	act(env, host.Facts{usersKey: all, passwordKey(p.Name): p.password(), permissionsKey(p.Name): []permission{}},
		b.withPassword("add_user", p.Name, cmp.Or(p.password(), rand.Text())))
	if p.password() == "" {
		act(env, nil, b.command("clear_password", p.Name))
	}
}

func (p *userPresent) setPassword(ctx context.Context, env *state.Env, b broker, changes report.Changes) error {
	if p.Password == nil && !p.Force {
		return nil
	}
	if same, err := b.hasPassword(ctx, p.Name, p.password()); same || err != nil {
		return err
	}
	command, told := b.withPassword("change_password", p.Name, p.password()), oldAndNew("", "Set password.")
	if p.password() == "" {
		command, told = b.command("clear_password", p.Name), oldAndNew("Removed password.", "")
	}
	changes["password"] = told
	act(env, host.Facts{passwordKey(p.Name): p.password()}, command)
	return nil
}

func (p *userPresent) setPermissions(ctx context.Context, env *state.Env, b broker, granted []permission, changes report.Changes) error {
	before, after := map[string]any{}, map[string]any{}
	for _, wanted := range p.Permissions {
		old, others := find(granted, func(g permission) bool { return g.Vhost == wanted.Vhost })
		if old != nil && old.patterns == wanted.patterns {
			continue
		} else if old != nil {
			before[wanted.Vhost] = old.describe()
		} else if err := b.requireVhost(ctx, wanted.Vhost); err != nil {
			return err
		}
		granted = slices.Concat(others, []permission{wanted})
		after[wanted.Vhost] = wanted.describe()
		changes["perms"] = oldAndNew(before, after)
		act(env, host.Facts{permissionsKey(p.Name): granted},
			b.command("set_permissions", "--vhost", wanted.Vhost, "--", p.Name, wanted.Configure, wanted.Write, wanted.Read))
	}
	return nil
}
