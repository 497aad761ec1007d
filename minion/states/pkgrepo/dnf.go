package pkgrepo

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/report"
	"kmaster/internal/value"
	"kmaster/minion/internal/edit"
	"kmaster/minion/state"
)

const dnfFolder = "/etc/yum.repos.d"

var (
	validID      = regexp.MustCompile(`^\w[\w.:-]*$`)
	validSetting = regexp.MustCompile(`^\w+$`)
	sectionStart = regexp.MustCompile(`^\[(.*)\]`)
	flagWords    = map[string]string{"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}
)

// section is one repository of a .repo file.
type section struct {
	*edit.Text
	id string
}

// bounds returns the numbers of the section's heading and of the line after its last setting; 0, 0 if there is none.
func (s section) bounds() (start, end int) {
	for i, l := range s.Lines {
		heading := sectionStart.FindStringSubmatch(l.Text)
		switch bare := strings.TrimSpace(l.Text); {
		case heading != nil && end > 0:
			return start, end
		case heading != nil && heading[1] == s.id:
			start, end = i, i+1
		case end > 0 && bare != "" && bare[0] != '#' && bare[0] != ';':
			end = i + 1
		}
	}
	return start, end
}

// setting returns a setting's value, and the lines that it takes. A missing one is at the section's end.
func (s section) setting(key string) (text string, from, to int) {
	start, end := s.bounds()
	for from = start + 1; from < end; from++ {
		name, text, _ := strings.Cut(s.Lines[from].Text, "=")
		if strings.TrimRight(name, " \t") != key {
			continue
		}
		for to = from + 1; to < end && strings.IndexAny(s.Lines[to].Text, " \t") == 0; to++ {
			text += " " + s.Lines[to].Text
		}
		return strings.TrimSpace(text), from, to
	}
	return "", end, end
}

// set leaves a setting alone if it means the same. An empty text removes it.
func (s section) set(key, text string) {
	meaning := func(text string) string {
		return cmp.Or(flagWords[strings.ToLower(text)], strings.Join(strings.Fields(text), " "))
	}
	old, from, to := s.setting(key)
	if meaning(old) == meaning(text) || (key == "enabled" && old == "" && text == "1") {
		return
	}
	if s.Lines = slices.Delete(s.Lines, from, to); text != "" {
		s.Insert(from, key+"="+strings.Join(strings.Fields(text), " "))
	}
}

func (s section) has(key string) bool {
	text, _, _ := s.setting(key)
	return text != ""
}

func (m *managed) forDNF(env *state.Env) (report.Changes, error) {
	if !validID.MatchString(m.Name) {
		return nil, state.Invalid("name", "%q is not the ID of a repository", withoutCredentials(m.Name))
	}
	if m.KeyURL+m.KeyText+m.PPA != "" || len(m.KeyID) > 0 {
		return nil, errors.New("with dnf, name the key in gpgkey")
	}
	documents, err := readAll(env.Host.View, dnfFolder, ".repo")
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(documents, func(d document) bool { _, end := section{d.Text, m.Name}.bounds(); return end > 0 })
	if at >= 0 {
		return m.configure(env, documents[at])
	}
	file := path.Clean(cmp.Or(m.File, path.Join(dnfFolder, m.Name+".repo")))
	if path.Dir(file) != dnfFolder || path.Ext(file) != ".repo" {
		return nil, state.Invalid("file", "dnf reads only %s/*.repo", dnfFolder)
	}
	d, err := read(env.Host.View, file)
	if err != nil {
		return nil, err
	}
	d.Append("["+m.Name+"]", "name="+m.Name, "enabled=1")
	return m.configure(env, d)
}

func (m *managed) configure(env *state.Env, d document) (report.Changes, error) {
	s, locations := section{d.Text, m.Name}, []string{"baseurl", "mirrorlist", "metalink"}
	if m.HumanName != "" {
		s.set("name", m.HumanName)
	}
	s.set("enabled", settingText(m.enabled()))
	for key, v := range m.settings.All() {
		if !validSetting.MatchString(value.Str(key)) {
			return nil, state.Invalid(value.Str(key), "this is not the name of a setting")
		}
		s.set(value.Str(key), settingText(v))
	}
	// dnf would go on using the old location, or prefer it.
	if slices.ContainsFunc(locations, func(key string) bool { return value.Truth(m.settings.Get(key)) }) {
		for _, key := range slices.DeleteFunc(slices.Clone(locations), func(key string) bool { return m.settings.Has(key) }) {
			s.set(key, "")
		}
	}
	if !slices.ContainsFunc(locations, s.has) {
		return nil, state.Missing("the repository %s needs baseurl, mirrorlist or metalink", m.Name)
	}
	return save(env, []document{d})
}

func settingText(v value.Value) string {
	var words []string
	for _, item := range state.OneOrMany(v) {
		if _, isFlag := item.(bool); isFlag {
			item = flagWords[strings.ToLower(value.Str(item))]
		}
		words = append(words, value.Str(item))
	}
	return strings.Join(words, " ")
}

func (a *absent) forDNF(env *state.Env) (report.Changes, error) {
	documents, err := readAll(env.Host.View, dnfFolder, ".repo")
	if err != nil {
		return nil, err
	}
	for _, d := range documents {
		start, end := section{d.Text, a.Name}.bounds()
		d.Lines = slices.Delete(d.Lines, start, end)
	}
	return save(env, documents)
}
