package git

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// scope is the arguments that pick a configuration file.
type scope struct {
	Repo   string `arg:"repo" doc:"The repository's absolute path."`
	Global bool   `arg:"global,is_global" doc:"Use the user's own configuration instead."`
	User   string `arg:"user" doc:"The user to run git as."`
}

type setting struct{ key, value string }

// config is the settings of one scope, as the states so far leave them.
type config struct {
	client
	key      configKey
	flag     string
	settings []setting
}

// configKey is the key of the fact that predicts a scope's settings.
type configKey struct{ repo, user string }

func (s scope) load(ctx context.Context, env *state.Env) (*config, error) {
	git, unborn, err := newClient(ctx, env, s.User)
	if err != nil {
		return nil, err
	}
	c := &config{client: git, key: configKey{user: s.User}, flag: "--global"}
	if !s.Global {
		if s.Repo == "" {
			return nil, arguments.Invalid("repo", "give repo, or global: True")
		}
		if c.dir, err = files.Absolute("repo", s.Repo); err != nil {
			return nil, err
		}
		if _, err := env.Host.Stat(c.dir); host.IsMissing(err) || unborn || env.Host.Pending(c.dir) && !isCheckout(env, c.dir) {
			return nil, state.Missing("there is no repository at %s", c.dir)
		}
		if err := env.Host.RefuseUnsafeLinks(c.dir); err != nil {
			return nil, err
		}
		c.key, c.flag = configKey{repo: c.dir}, "--local"
		env.Quotes(c.dir + "/.git/config")
		env.Quotes(c.dir + "/config") // of a bare repository
	} else {
		env.QuotesPrivate() // only git knows which file it is
	}
	if predicted, ok := host.Fact[[]setting](env.Host.View, c.key); ok || unborn {
		c.settings = slices.Clone(predicted)
		return c, nil
	}
	listing, _, err := c.ask(ctx, "config", c.flag, "--null", "--get-regexp", ".")
	for item := range strings.SplitSeq(listing, "\x00") {
		if key, content, _ := strings.Cut(item, "\n"); key != "" {
			c.settings = append(c.settings, setting{key, content})
		}
	}
	return c, err
}

func (c *config) change(args ...string) process.Command {
	return c.command(append([]string{"config", c.flag}, args...)...)
}

func (c *config) propose(commands []process.Command) {
	write := action(commands)
	write.Predict = func(facts host.Facts) { facts.Assume(c.key, c.settings) }
	c.env.Host.Act(write)
}

// take removes the settings that match, and returns them.
func (c *config) take(matches func(setting) bool) (taken []setting) {
	c.settings = slices.DeleteFunc(c.settings, func(s setting) bool {
		if matches(s) {
			taken = append(taken, s)
		}
		return matches(s)
	})
	return taken
}

// canonical spells a key as git lists it: only the part between the first and last dots keeps its case.
func canonical(key string) string {
	first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
	if first < 0 {
		return strings.ToLower(key)
	}
	return strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:])
}

func shown(settings []setting) []any {
	values := []any{}
	for _, s := range settings {
		values = append(values, withoutCredentials(s.value))
	}
	return values
}

type configSet struct {
	Name     string      `arg:"name" doc:"The key, such as user.email."`
	Value    *string     `arg:"value" doc:"Its one value."`
	Multivar value.Value `arg:"multivar" doc:"Its several values, as a list or with commas."`
	scope
}

var keyForm = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*(\..*)?\.[a-z][a-z0-9-]*$`)

func (s *configSet) wanted(key string) ([]setting, error) {
	values, err := arguments.Scalars(s.Multivar)
	switch _, isList := value.AsSequence(s.Multivar); {
	case err != nil:
		return nil, &arguments.Error{Name: "multivar", Err: err}
	case (s.Value == nil) == (len(values) == 0):
		return nil, arguments.Invalid("value", "give either value or multivar")
	case !keyForm.MatchString(key):
		return nil, arguments.Invalid("name", "a key has the form section.name")
	case s.Value != nil:
		values = []string{*s.Value}
	case !isList:
		values = strings.Split(values[0], ",")
	}
	settings := make([]setting, len(values))
	for i, v := range values {
		settings[i] = setting{key, v}
	}
	return settings, edit.OneLine("name", key)
}

func (s *configSet) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name := strings.TrimSpace(s.Name)
	key := canonical(name)
	want, err := s.wanted(key)
	if err != nil {
		return state.Plan{}, err
	}
	c, err := s.load(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	old := c.take(func(s setting) bool { return s.key == key })
	if slices.Equal(old, want) {
		return state.Plan{Comment: withoutCredentials(name) + " has this value"}, nil
	}
	commands := []process.Command{c.change("--replace-all", "--", name, want[0].value)}
	for _, further := range want[1:] {
		commands = append(commands, c.change("--add", "--", name, further.value))
	}
	c.settings = append(c.settings, want...)
	c.propose(commands)
	return state.Plan{Comment: "Set " + withoutCredentials(name), Changes: report.Changes{"old": shown(old), "new": shown(want)}}, nil
}

type configUnset struct {
	Name       string `arg:"name" doc:"The key, or a regular expression for whole keys."`
	ValueRegex string `arg:"value_regex" doc:"Remove only the values that match."`
	All        bool   `arg:"all" doc:"Allow removing several values of one key."`
	scope
}

func (u *configUnset) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	keys, keysErr := regexp.CompilePOSIX("^(" + canonical(strings.TrimSpace(u.Name)) + ")$")
	pattern, negated := strings.CutPrefix(u.ValueRegex, "!")
	values, valuesErr := regexp.CompilePOSIX(pattern)
	if keysErr != nil {
		return state.Plan{}, &arguments.Error{Name: "name", Err: keysErr}
	} else if valuesErr != nil {
		return state.Plan{}, &arguments.Error{Name: "value_regex", Err: valuesErr}
	}
	c, err := u.load(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	byKey, changes := map[string][]setting{}, report.Changes{}
	var commands []process.Command
	for _, s := range c.take(func(s setting) bool { return keys.MatchString(s.key) && values.MatchString(s.value) != negated }) {
		if byKey[s.key] == nil {
			commands = append(commands, c.change("--unset-all", "--", s.key, cmp.Or(u.ValueRegex, "^")))
		} else if !u.All {
			return state.Plan{}, arguments.Invalid("all", "%s has several values; set all: True to remove them", withoutCredentials(s.key))
		}
		byKey[s.key] = append(byKey[s.key], s)
		changes[withoutCredentials(s.key)] = shown(byKey[s.key])
	}
	if commands == nil {
		return state.Plan{Comment: "No key matches"}, nil
	}
	c.propose(commands)
	return state.Plan{Comment: "Unset " + withoutCredentials(u.Name), Changes: changes}, nil
}
