// Package locale has the states that generate locales and choose the system's.
package locale

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Definitions lists the locale functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{Name: "locale.present", Summary: "Generates a locale.", New: func() state.Function { return &present{} }},
		{Name: "locale.system", Summary: "Sets the system's LANG.", Reach: state.Files, New: func() state.Function { return &system{} }},
	}
}

// nameForm is language, character set and modifier, and then perhaps the character set as locale.gen gives it.
var nameForm = regexp.MustCompile(`^(([A-Za-z]\w*)(?:\.(\w[\w-]*))?(@\w+)?)(?: +(\w[\w-]*))?$`)

type locale struct {
	Name string `arg:"name" doc:"The locale, such as en_US.UTF-8."`
}

func (l locale) parse() (name, definition, charset string, err error) {
	parts := nameForm.FindStringSubmatch(strings.TrimSpace(l.Name))
	if parts == nil {
		return "", "", "", arguments.Invalid("name", "%q is not the name of a locale", l.Name)
	}
	return parts[1], parts[2] + parts[4], cmp.Or(parts[5], parts[3]), nil
}

// normal makes en_US.UTF-8 and en_US.utf8 equal.
func normal(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

type system struct{ locale }

func (s *system) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name, _, _, err := s.parse()
	if err != nil {
		return state.Plan{}, err
	}
	path := "/etc/default/locale" // on newer Debian, a link to the other
	if _, err := env.Host.Lstat(path); host.IsMissing(err) && env.Renderer.Node().Grains.Get("os_family") != "Debian" {
		path = "/etc/locale.conf"
	}
	return edit.File(env, path, func(text *edit.Text) error {
		found := false
		for _, line := range text.Lines {
			if old, isLang := strings.CutPrefix(strings.TrimSpace(line.Text), "LANG="); isLang {
				found = true
				if strings.Trim(old, `"'`) != name {
					line.Text = "LANG=" + name
				}
			}
		}
		if !found {
			text.Append("LANG=" + name)
		}
		return nil
	})
}

type present struct{ locale }

// generatedKey is the key of the fact that predicts a locale.
type generatedKey string

func (p *present) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, definition, charset, err := p.parse()
	if err != nil {
		return state.Plan{}, err
	}
	listed, err := tool.Query(ctx, env, process.Command{Argv: []string{"locale", "-a"}})
	_, predicted := host.Fact[bool](env.Host.View, generatedKey(normal(name)))
	if err != nil || predicted || slices.Contains(strings.Fields(normal(listed.Stdout)), normal(name)) {
		return state.Plan{Comment: "The locale " + name + " is present"}, err
	}
	if _, err := env.Host.Stat("/usr/share/i18n/locales/" + definition); err != nil {
		return state.Plan{}, state.Missing("there is no definition of %s in /usr/share/i18n/locales; is the locales package installed?", definition)
	}
	charset = cmp.Or(charset, usualCharset(env.Host.View, name))
	if charset == "" {
		return state.Plan{}, arguments.Invalid("name", "name the character set too, as in '%s UTF-8'", name)
	}
	if charset, err = charmap(env, charset); err != nil {
		return state.Plan{}, err
	}
	// First, since a locale that exists is not looked at again.
	if err := keep(env, name+" "+charset); err != nil {
		return state.Plan{}, err
	}
	generate := tool.Action(process.Command{Argv: []string{"localedef", "-i", definition, "-f", charset, name}})
	generate.Predict = func(facts host.Facts) { facts.Assume(generatedKey(normal(name)), true) }
	env.Host.Act(generate)
	return state.Plan{Comment: "Generate the locale " + name, Changes: report.Changes{"locale": name}}, nil
}

// usualCharset returns the character set that the system lists for a name without one, such as de_DE@euro.
func usualCharset(view host.View, name string) string {
	text, _ := view.ReadFile("/usr/share/i18n/SUPPORTED") // without it, the state must say
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == name {
			return fields[1]
		}
	}
	return ""
}

// charmap returns the system's spelling of a character set. Any other in locale.gen would trouble each upgrade of locales.
func charmap(env *state.Env, charset string) (string, error) {
	const folder = "/usr/share/i18n/charmaps"
	files, err := env.Host.ReadDir(folder)
	if err != nil && !host.IsMissing(err) {
		return "", err
	}
	for _, file := range files {
		if name := strings.TrimSuffix(file, ".gz"); normal(name) == normal(charset) {
			return name, nil
		}
	}
	return "", state.Missing("there is no character set %s in %s; `locale -m` lists them", charset, folder)
}

// keep lists a locale in Debian's locale.gen, without which the next upgrade would delete it.
func keep(env *state.Env, entry string) error {
	const list = "/etc/locale.gen"
	if _, err := env.Host.Stat(list); host.IsMissing(err) {
		return nil
	}
	_, err := edit.File(env, list, func(text *edit.Text) error {
		at := slices.IndexFunc(text.Lines, func(line *edit.Line) bool { return normal(strings.Trim(line.Text, "# \t")) == normal(entry) })
		if at < 0 {
			text.Append(entry)
		} else {
			text.Lines[at].Text = strings.TrimLeft(text.Lines[at].Text, "# \t")
		}
		return nil
	})
	return err
}
