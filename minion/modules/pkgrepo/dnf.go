package pkgrepo

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/modules/pkg"
	"kmaster/minion/state"
)

var (
	validID      = regexp.MustCompile(`^\w[\w.:-]*$`)
	validSetting = regexp.MustCompile(`^\w+$`)
	sectionStart = regexp.MustCompile(`^\[(.*)\]`)
	flagWords    = map[string]string{"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}
)

// section is one repository of a .repo file.
type section struct {
	*edit.Text
	id    string
	first int // the line from which to look for it
}

// bounds returns the numbers of the section's heading and of the line after its last setting; 0, 0 if there is none.
func (s section) bounds() (start, end int) {
	for i, l := range s.Lines {
		heading := sectionStart.FindStringSubmatch(l.Text)
		switch bare := strings.TrimSpace(l.Text); {
		case heading != nil && end > 0:
			return start, end
		case heading != nil && heading[1] == s.id && i >= s.first:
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

func meaning(text string) string {
	return cmp.Or(flagWords[strings.ToLower(text)], strings.Join(strings.Fields(text), " "))
}

// set leaves a setting alone if it means the same. An empty text removes it.
func (s section) set(key, text string) {
	old, from, to := s.setting(key)
	if meaning(old) == meaning(text) || (key == "enabled" && old == "" && text == "1") {
		return
	}
	s.Lines = slices.Delete(s.Lines, from, to)
	if text != "" {
		s.Insert(from, key+"="+strings.Join(strings.Fields(text), " "))
	}
}

func (s section) has(key string) bool {
	text, _, _ := s.setting(key)
	return text != ""
}

// comment adds the comments that the section lacks under its heading, where they go when the section does.
func (s section) comment(comments []string) {
	start, _ := s.bounds()
	at, own := start+1, s.Lines[start+1:]
	if next := slices.IndexFunc(own, func(l *edit.Line) bool { return sectionStart.MatchString(l.Text) }); next >= 0 {
		own = own[:next]
	}
	var missing []string
	for line := range strings.Lines(strings.Join(comments, "\n")) {
		line = strings.TrimSpace(line)
		if line != "" && !slices.ContainsFunc(own, func(l *edit.Line) bool { return isComment(l.Text) && sameComment(l.Text, line) }) {
			missing = append(missing, "# "+strings.TrimLeft(line, "# "))
		}
	}
	s.Insert(at, missing...)
}

func readRepos(view host.View) (all []document, err error) {
	for _, dir := range pkg.DNFFolders() {
		documents, err := readAll(view, dir, ".repo")
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

func (m *managed) forDNF(ctx context.Context, env *state.Env) (edited, error) {
	switch {
	case !validID.MatchString(m.Name):
		return edited{}, arguments.Invalid("name", "%q is not the ID of a repository", withoutCredentials(m.Name))
	case m.KeyURL+m.KeyText+m.KeyServer+m.PPA+m.SignedBy != "":
		return edited{}, errors.New("with dnf, name the key in gpgkey")
	case m.Dist != "" || len(m.Components)+len(m.Architectures) > 0:
		return edited{}, errors.New("dist, comps and architectures are for apt; with dnf they are part of baseurl")
	}
	d, err := m.fileOfSection(env.Host.View)
	if err != nil {
		return edited{}, err
	}
	key, err := m.checkedKey(ctx, env)
	if err != nil {
		return edited{}, err
	}
	documents, err := m.configure(env, d, key)
	if err == nil && key.path == "" {
		err = m.refusePlainKeys(ctx, env, changed(documents))
	}
	if err != nil {
		return edited{}, err
	}
	changes, err := saveWithKey(env, documents, key)
	return edited{changes: changes}, err
}

// fileOfSection returns the file that has the repository's section, which it adds if there is none.
func (m *managed) fileOfSection(view host.View) (d document, err error) {
	documents, err := readRepos(view)
	if err != nil {
		return d, err
	}
	file := path.Clean(cmp.Or(m.File, path.Join(pkg.DNFRepos, m.Name+".repo")))
	at := slices.IndexFunc(documents, func(d document) bool { _, end := section{Text: d.Text, id: m.Name}.bounds(); return end > 0 })
	switch {
	case m.CleanFile && m.File == "":
		return d, arguments.Invalid("clean_file", "it needs file")
	case at >= 0 && m.CleanFile && documents[at].path != file:
		return d, arguments.Invalid("clean_file", "the repository is in %s, and not in %s", documents[at].path, file)
	case at >= 0:
		d = documents[at]
	case path.Dir(file) != pkg.DNFRepos || path.Ext(file) != ".repo":
		return d, arguments.Invalid("file", "dnf reads only %s/*.repo", pkg.DNFRepos)
	default:
		d, err = read(view, file)
		d.Append("["+m.Name+"]", "name="+m.Name, "enabled=1")
	}
	if m.CleanFile {
		start, end := section{Text: d.Text, id: m.Name}.bounds()
		d.Lines = d.Lines[start:end]
	}
	return d, err
}

var locations = []string{"baseurl", "mirrorlist", "metalink"}

// wantedSettings lists names and values. An empty value is for a setting that must go.
func (m *managed) wantedSettings(key keyFile) (wanted [][2]string, err error) {
	for _, given := range [][2]string{{"name", m.HumanName}, {"enabled", settingText(m.enabled())}, {"type", m.Type}} {
		if given[1] != "" {
			wanted = append(wanted, given)
		}
	}
	for name, v := range m.settings.All() {
		setting := [2]string{value.Str(name), settingText(v)}
		if !validSetting.MatchString(setting[0]) {
			return nil, arguments.Invalid(setting[0], "this is not the name of a setting")
		} else if setting[0] == "gpgkey" && key.path != "" {
			setting[1] = "file://" + key.path
		}
		wanted = append(wanted, setting)
	}
	// dnf would go on using the old location, or prefer it.
	if slices.ContainsFunc(locations, func(name string) bool { return value.Truth(m.settings.Get(name)) }) {
		for _, name := range locations {
			if !m.settings.Has(name) {
				wanted = append(wanted, [2]string{name, ""})
			}
		}
	}
	return wanted, nil
}

// configure edits the repository's file and its overrides, and returns them all.
func (m *managed) configure(env *state.Env, d document, key keyFile) ([]document, error) {
	wanted, err := m.wantedSettings(key)
	if err != nil {
		return nil, err
	}
	outranking, err := readOverrides(env.Host.View)
	if err != nil {
		return nil, err
	}
	s := section{Text: d.Text, id: m.Name}
	for _, setting := range wanted {
		s.set(setting[0], setting[1])
		if err := outranking.set(m.Name, setting[0], setting[1]); err != nil {
			return nil, err
		}
	}
	s.comment(m.Comments)
	if !slices.ContainsFunc(locations, s.has) {
		return nil, state.Missing("the repository %s needs baseurl, mirrorlist or metalink", m.Name)
	}
	return append([]document{d}, outranking...), nil
}

func settingText(v value.Value) string {
	var words []string
	for _, item := range arguments.OneOrMany(v) {
		if _, isFlag := item.(bool); isFlag {
			item = flagWords[strings.ToLower(value.Str(item))]
		}
		words = append(words, value.Str(item))
	}
	return strings.Join(words, " ")
}

func (a *absent) forDNF(env *state.Env) (edited, error) {
	if len(a.KeyID) > 0 {
		return edited{}, arguments.Invalid("keyid", "it is for apt; remove an imported key with rpm --erase gpg-pubkey-ID")
	}
	documents, err := readRepos(env.Host.View)
	if err != nil {
		return edited{}, err
	}
	for _, d := range documents {
		start, end := section{Text: d.Text, id: a.Name}.bounds()
		d.Lines = slices.Delete(d.Lines, start, end)
	}
	changes, err := save(env, documents)
	return edited{changes: changes}, err
}
