package pkgrepo

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/report"
	"kmaster/minion/host"
	"kmaster/minion/internal/edit"
	"kmaster/minion/state"
)

const (
	aptSources = "/etc/apt/sources.list"
	aptFolder  = aptSources + ".d"
)

type aptArguments struct {
	Dist          string   `arg:"dist" doc:"For apt, the suite, in place of the line's."`
	Components    []string `arg:"comps" doc:"For apt, the components, in place of the line's."`
	Architectures []string `arg:"architectures" doc:"For apt, the line's arch option."`
	SignedBy      string   `arg:"signedby" doc:"For apt, the line's signed-by option."`
	CleanFile     bool     `arg:"clean_file" doc:"For apt, leave nothing else in file."`
	KeyURL        string   `arg:"key_url" doc:"For apt, a URL of the key to put at the signed-by path, or else in trusted.gpg.d."`
	KeyText       string   `arg:"key_text" doc:"For apt, that key itself."`
	KeyID         keyIDs   `arg:"keyid" doc:"For apt, the ID or fingerprint of a key to get from keyserver, or a list of them."`
	KeyServer     string   `arg:"keyserver" doc:"For apt, a key server's name, or its hkp:// or hkps:// URL."`
	PPA           string   `arg:"ppa" doc:"Refused: write out the archive's line and key."`
}

// line is an entry and where it stands.
type line struct {
	entry
	*edit.Line
}

func readSources(view host.View) ([]document, error) {
	main, err := read(view, aptSources)
	if err != nil {
		return nil, err
	}
	others, err := readAll(view, aptFolder, ".list")
	return append([]document{main}, others...), err
}

func find(documents []document, matches func(entry) bool) (found []line) {
	for _, d := range documents {
		for _, l := range d.Lines {
			if e, ok := parseEntry(l.Text); ok && matches(e) {
				found = append(found, line{e, l})
			}
		}
	}
	return found
}

func notALine(name string) error {
	return state.Invalid("name", "%q is not a line such as 'deb https://example.net/apt stable main'", withoutCredentials(name))
}

func (m *managed) wantedEntry() (entry, error) {
	if m.PPA != "" || strings.HasPrefix(m.Name, "ppa:") {
		return entry{}, state.Unsupported("ppa", "this is not supported; give the archive's deb line, and its key in keyid or key_url")
	}
	wanted, ok := parseEntry(strings.TrimSpace(m.Name))
	wanted.disabled, wanted.suite = wanted.disabled || !m.enabled(), cmp.Or(strings.TrimSpace(m.Dist), wanted.suite)
	if m.Components != nil {
		wanted.components = strings.Fields(strings.ReplaceAll(strings.Join(m.Components, " "), ",", " "))
	}
	wanted.setOption("arch", strings.ReplaceAll(strings.Join(m.Architectures, ","), " ", ""))
	wanted.setOption("signed-by", strings.TrimSpace(m.SignedBy))
	// One line that apt cannot read would stop it from working at all.
	switch {
	case !ok:
		return entry{}, notALine(m.Name)
	case !wanted.readsBack():
		return entry{}, notALine(wanted.String())
	case strings.HasSuffix(wanted.suite, "/") != (len(wanted.components) == 0):
		return entry{}, state.Invalid("name", "a suite needs components, unless it ends with a slash, and then it can have none")
	}
	return wanted, nil
}

func (m *managed) forApt(ctx context.Context, env *state.Env) (report.Changes, error) {
	wanted, err := m.wantedEntry()
	if err != nil {
		return nil, err
	}
	file := path.Clean(cmp.Or(m.File, aptSources))
	if file != aptSources && (path.Dir(file) != aptFolder || path.Ext(file) != ".list") {
		return nil, state.Invalid("file", "apt reads such lines only from %s and %s/*.list", aptSources, aptFolder)
	} else if m.CleanFile && m.File == "" {
		return nil, state.Invalid("clean_file", "it needs file")
	}
	documents, err := readSources(env.Host.View)
	if err != nil {
		return nil, err
	}
	home := slices.IndexFunc(documents, func(d document) bool { return d.path == file })
	if home < 0 {
		home, documents = len(documents), append(documents, document{path: file, Text: edit.Parse("")})
	}
	if m.CleanFile {
		documents[home].Text = edit.Parse(wanted.String() + "\n")
	}
	if !adjust(find(documents, wanted.overlaps), wanted) {
		documents[home].Append(wanted.String())
	}
	changes, err := save(env, documents)
	if err == nil {
		err = m.putKey(ctx, env, wanted, changes)
	}
	return changes, err
}

// adjust makes the lines that overlap the wanted one agree with it, and reports whether there were any.
// They keep their other components.
func adjust(lines []line, wanted entry) bool {
	active := slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.disabled })
	switch {
	case wanted.disabled:
		for _, l := range active {
			l.disabled = true
			l.Text = l.String()
		}
	case len(lines) > 0 && !slices.ContainsFunc(lines, func(l line) bool { return l.satisfies(wanted) }):
		l := append(active, lines...)[0]
		if l.disabled {
			l.components = nil // they were not in use
		}
		l.disabled, l.options, l.components = false, wanted.options, append(l.components, l.lacking(wanted)...)
		l.Text = l.String()
	}
	return len(lines) > 0
}

// matcher returns the test for the repository's lines, and the components to take from them; nil for all.
func (a *absent) matcher() (func(entry) bool, []string, error) {
	if archive, named := strings.CutPrefix(a.Name, "ppa:"); named || a.PPA != "" {
		pattern := regexp.MustCompile(`/ppa\.launchpad(content)?\.net/` + regexp.QuoteMeta(cmp.Or(a.PPA, archive)) + `/ubuntu/?$`)
		return func(e entry) bool { return pattern.MatchString(e.uri) }, nil, nil
	}
	unwanted, ok := parseEntry(strings.TrimSpace(a.Name))
	if !ok {
		return nil, nil, notALine(a.Name)
	}
	return unwanted.overlaps, unwanted.components, nil
}

func (a *absent) forApt(env *state.Env) (report.Changes, error) {
	matches, components, err := a.matcher()
	if err == nil {
		err = refuseStanzas(env.Host.View, matches)
	}
	if err != nil {
		return nil, err
	}
	documents, err := readSources(env.Host.View)
	for _, l := range find(documents, matches) {
		if l.components = (entry{components: components}).lacking(l.entry); len(components) > 0 && len(l.components) > 0 {
			l.Text = l.String()
		} else {
			l.Drop()
		}
	}
	if err != nil {
		return nil, err
	}
	return save(env, documents)
}

var stanzaField = regexp.MustCompile(`(?m)^(\w+):(.*(?:\n[ \t].*)*)`)

// refuseStanzas fails if a file in apt's newer format has the repository, which would otherwise pass for absent.
func refuseStanzas(view host.View, matches func(entry) bool) error {
	documents, err := readAll(view, aptFolder, ".sources")
	for _, d := range documents {
		for stanza := range strings.SplitSeq(strings.ReplaceAll(d.original, "\r", ""), "\n\n") {
			fields := map[string][]string{}
			for _, found := range stanzaField.FindAllStringSubmatch(stanza, -1) {
				fields[strings.ToLower(found[1])] = strings.Fields(found[2])
			}
			if !slices.Contains(fields["enabled"], "no") && stanzaHas(fields, matches) {
				return fmt.Errorf("the repository is in %s, and files of that format are not edited; use file.absent or file.managed", d.path)
			}
		}
	}
	return err
}

func stanzaHas(fields map[string][]string, matches func(entry) bool) bool {
	for _, kind := range fields["types"] {
		for _, uri := range fields["uris"] {
			for _, suite := range fields["suites"] {
				if matches(entry{kind: kind, uri: uri, suite: suite, components: fields["components"]}) {
					return true
				}
			}
		}
	}
	return false
}
