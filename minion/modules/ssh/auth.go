package ssh

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// authorized is the arguments that the ssh_auth functions share.
type authorized struct {
	User    string   `arg:"user,required" doc:"Whose keys they are."`
	Enc     string   `arg:"enc" doc:"The type of a key that is given without one."`
	Comment string   `arg:"comment" doc:"The comment of a key that is given without one."`
	Options []string `arg:"options" doc:"The options, such as no-pty, of a key that is given without any."`
	Source  string   `arg:"source" doc:"A salt:// URL or a path on the node, of a file of keys to use."`
	Config  string   `arg:"config" doc:"The file, absolute or within the home; %u is the user and %h the home."`

	ownerless bool // the user is gone, but a file outside the home may be left
}

// given reads a key as a state gives it: a whole line, or the key alone with perhaps a comment.
func (a *authorized) given(argument, text string) (authKey, error) {
	text, comment := strings.TrimSpace(text), strings.TrimSpace(a.Comment)
	if err := cmp.Or(edit.OneLine(argument, text), edit.OneLine("comment", comment), edit.OneLine("options", a.Options...)); err != nil {
		return authKey{}, err
	}
	k, whole := parseAuthKey(text)
	if !whole {
		k.enc = a.Enc
		k.key, k.comment, _ = strings.Cut(strings.ReplaceAll(text, "\t", " "), " ")
	}
	k.comment = strings.Join(strings.Fields(cmp.Or(k.comment, comment)), " ")
	k.options = cmp.Or(k.options, strings.Join(a.Options, ","))
	if end, closed := optionsEnd(k.options); end < len(k.options) || !closed || strings.HasPrefix(k.options, "#") {
		return authKey{}, arguments.Invalid("options", "an option has a space outside double quotes, or a quote that is not closed")
	}
	return k, nil
}

// keys returns the keys of the source, if there is one, and the given ones.
func (a *authorized) keys(ctx context.Context, env *state.Env, argument string, texts []string) ([]authKey, error) {
	keys, err := a.sourced(ctx, env)
	for i := 0; i < len(texts) && err == nil; i++ {
		var k authKey
		k, err = a.given(argument, texts[i])
		keys = append(keys, k)
	}
	return keys, err
}

func (a *authorized) sourced(ctx context.Context, env *state.Env) ([]authKey, error) {
	if a.Source == "" {
		return nil, nil
	}
	found, err := source.Spec{Source: a.Source}.Find(ctx, env)
	if err != nil {
		return nil, err
	}
	text, err := found.Content.Read()
	if err != nil {
		return nil, err
	}
	var keys []authKey
	for number, line := range edit.Parse(text).Lines {
		k, isKey := parseAuthKey(line.Text)
		if isRemark(line.Text) {
			continue
		} else if !isKey {
			return nil, arguments.Invalid("source", "line %d of %s is not a public key", number+1, source.WithoutCredentials(a.Source))
		}
		k, err = a.given("source", k.String())
		if err != nil {
			return nil, err
		}
		keys = append(keys, k)
	}
	if keys == nil {
		return nil, arguments.Invalid("source", "%s holds no key", source.WithoutCredentials(a.Source))
	}
	return keys, nil
}

// named returns the state's name as its key, unless a source gives the keys.
func (a *authorized) named(name string) []string {
	if a.Source != "" {
		return nil
	}
	return []string{name}
}

// update writes the wanted keys, and removes those others that are unwanted. A line that cannot be read has the key "".
func (a *authorized) update(ctx context.Context, env *state.Env, wanted []authKey, unwanted func(key string) bool) (state.Plan, error) {
	byKey := map[string]authKey{}
	for _, k := range wanted {
		var err error
		if k.enc, err = keyType("name", k.enc, k.key); err != nil {
			return state.Plan{}, err
		}
		if err := checkOptions(k.options); err != nil {
			return state.Plan{}, err
		}
		byKey[k.key] = k
	}
	if err := edit.Word("user", a.User); err != nil {
		return state.Plan{}, err
	}
	user, config := a.User, a.Config
	if a.ownerless {
		user, config = "", strings.NewReplacer("%%", "%", "%u", a.User).Replace(config)
	}
	file, err := locate(ctx, env, user, config)
	if err != nil {
		return state.Plan{}, err
	}
	return file.update(ctx, env, func(text *edit.Text) report.Changes {
		changes, seen := report.Changes{}, map[string]bool{}
		for number, line := range text.Lines {
			old, isKey := parseAuthKey(line.Text)
			seen[old.key] = true
			switch want, isWanted := byKey[old.key]; {
			case isWanted && old != want:
				line.Text, changes[old.key] = want.String(), "Updated"
			case isKey && !isWanted && unwanted(old.key):
				line.Drop()
				changes[old.key] = "Removed"
			case !isKey && !isRemark(line.Text) && unwanted(""):
				line.Drop() // some sshd may yet find a key in it
				changes[fmt.Sprintf("line %d", number+1)] = "Removed"
			}
		}
		for _, k := range wanted {
			if !seen[k.key] {
				text.Append(byKey[k.key].String())
				seen[k.key], changes[k.key] = true, "New"
			}
		}
		return changes
	})
}

type authPresent struct {
	Name string `arg:"name" doc:"The public key, alone or as a whole line of authorized_keys."`
	authorized
}

func (p *authPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	keys, err := p.keys(ctx, env, "name", p.named(p.Name))
	if err != nil {
		return state.Plan{}, err
	}
	return p.update(ctx, env, keys, func(string) bool { return false })
}

type authAbsent authPresent

func (a *authAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	keys, err := a.keys(ctx, env, "name", a.named(a.Name))
	if err != nil {
		return state.Plan{}, err
	}
	target := a.authorized
	if _, absence := accounts.LookupUser(ctx, env.Host.View, a.User); host.IsMissing(absence) && !env.Host.Staged() {
		if !path.IsAbs(a.Config) || strings.Contains(a.Config, "%h") {
			return state.Plan{Comment: "There is no user " + a.User}, nil
		}
		target.ownerless = true
	}
	return target.update(ctx, env, nil, func(key string) bool {
		return key != "" && slices.ContainsFunc(keys, func(k authKey) bool { return k.key == key })
	})
}

type authManage struct {
	Keys []string `arg:"ssh_keys,required" doc:"The public keys, each alone or as a whole line of authorized_keys."`
	authorized
}

func (m *authManage) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	keys, err := m.keys(ctx, env, "ssh_keys", m.Keys)
	if err != nil {
		return state.Plan{}, err
	}
	return m.update(ctx, env, keys, func(string) bool { return true })
}
