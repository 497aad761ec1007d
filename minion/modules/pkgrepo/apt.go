package pkgrepo

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

type aptArguments struct {
	Type          string   `arg:"type" doc:"For apt, deb or deb-src, which must be the line's; for dnf, a setting."`
	Dist          string   `arg:"dist" doc:"For apt, the suite, in place of the line's."`
	Components    []string `arg:"comps" doc:"For apt, the components, in place of the line's."`
	Architectures []string `arg:"architectures" doc:"For apt, the line's arch option."`
	SignedBy      string   `arg:"signedby" doc:"For apt, the line's signed-by option."`
	CleanFile     bool     `arg:"clean_file" doc:"For apt, leave nothing else in file."`
	KeyURL        string   `arg:"key_url" doc:"For apt, a URL of the key to put at the signed-by path, or else in trusted.gpg.d."`
	KeyText       string   `arg:"key_text" doc:"For apt, that key itself."`
	KeyID         keyIDs   `arg:"keyid" doc:"The ID or fingerprint of a key to get from keyserver, or a list of them. With key_url or gpgkey, the only keys to accept from there."`
	KeyServer     string   `arg:"keyserver" doc:"For apt, a key server's name, or its hkp:// or hkps:// URL."`
	PPA           string   `arg:"ppa" doc:"For apt, a Launchpad archive as owner/name, in place of name. Its key comes from Launchpad."`
	PPAAuth       string   `arg:"ppa_auth" doc:"For a private archive, user:password. It needs keyid."`

	line *entry // what ppa stands for
}

var (
	optionForm  = regexp.MustCompile(`^[^=]+=.`)
	signersForm = regexp.MustCompile(`^((/[^,]+|[[:xdigit:]]{40}!?|[[:xdigit:]]{64}!?)(,|$))*$`)
)

func notALine(name string) error {
	return arguments.Invalid("name", "%q is not a line such as 'deb https://example.net/apt stable main'", withoutCredentials(name))
}

func (m *managed) wantedEntry() (entry, error) {
	wanted, ok := parseEntry(strings.TrimSpace(m.Name))
	if m.line != nil {
		wanted, ok = *m.line, true
	}
	wanted.disabled, wanted.suite = wanted.disabled || !m.enabled(), cmp.Or(strings.TrimSpace(m.Dist), wanted.suite)
	if m.Components != nil {
		wanted.components = strings.Fields(strings.ReplaceAll(strings.Join(m.Components, " "), ",", " "))
	}
	wanted.setOption("arch", strings.ReplaceAll(strings.Join(m.Architectures, ","), " ", ""))
	wanted.setOption("signed-by", strings.TrimSpace(m.SignedBy))
	if len(m.Comments) > 0 {
		wanted.comment = "#" + strings.TrimPrefix(strings.Join(strings.Fields(strings.Join(m.Comments, " ")), " "), "#")
	}
	// One line that apt cannot read would stop it from working at all.
	switch {
	case !ok:
		return entry{}, notALine(m.Name)
	case !wanted.readsBack():
		return entry{}, notALine(wanted.String())
	case strings.HasSuffix(wanted.suite, "/") != (len(wanted.components) == 0):
		return entry{}, arguments.Invalid("name", "a suite needs components, unless it ends with a slash, and then it can have none")
	case slices.ContainsFunc(wanted.options, func(option string) bool { return !optionForm.MatchString(option) }):
		return entry{}, arguments.Invalid("name", "each option in the brackets must be name=value, with commas and no spaces in a list")
	case m.Type != "" && m.Type != wanted.kind:
		return entry{}, arguments.Invalid("type", "the line in name starts with %s; change it there", wanted.kind)
	}
	return wanted, nil
}

func (m *managed) forApt(ctx context.Context, env *state.Env) (edited, error) {
	m, err := m.withArchive(ctx, env)
	if err != nil {
		return edited{}, err
	}
	wanted, err := m.wantedEntry()
	if err != nil {
		return edited{}, err
	}
	sources, err := m.editSources(env, &wanted)
	if err != nil {
		return edited{}, err
	}
	key, err := m.aptKey(ctx, env, wanted, changed(sources.documents))
	if err != nil {
		return edited{}, err
	}
	if signers := wanted.option("signed-by"); !signersForm.MatchString(signers) && !isInlineKey(signers) {
		return edited{}, arguments.Invalid("name", "signed-by takes absolute paths or whole fingerprints, and not %q", signers)
	}
	var result edited
	if !wanted.disabled {
		result.site = wanted.site()
		if m.Refresh && !env.Host.Staged() && (changed(sources.documents) || key.differs(env)) {
			result.unsure = tryFirst(ctx, env, wanted, key)
		}
	}
	result.changes, err = saveWithKey(env, sources.documents, key)
	return result, err
}

// editSources makes apt's files agree with the wanted entry, which may take its signed-by from them.
func (m *managed) editSources(env *state.Env, wanted *entry) (*sourceList, error) {
	file, cleared := path.Clean(cmp.Or(m.File, aptSources)), ""
	switch {
	case file != aptSources && (path.Dir(file) != aptFolder || (path.Ext(file) != ".list" && !hasStanzas(file))):
		return nil, arguments.Invalid("file", "apt reads such lines only from %s, and from *.list and *.sources in %s", aptSources, aptFolder)
	case m.CleanFile && m.File == "":
		return nil, arguments.Invalid("clean_file", "it needs file")
	case m.CleanFile:
		cleared = file
	}
	sources, err := readSources(env.Host.View, cleared)
	if err != nil {
		return nil, err
	}
	if m.line != nil && m.PPAAuth != "" {
		dropOtherCredentials(sources, *wanted)
	}
	// A line that names no key is no reason to take away a stanza's, or that of the repository's other lines.
	var lender *place
	for _, l := range slices.Concat(sources.find(wanted.sharesRelease), sources.find(wanted.overlaps)) {
		if signers := l.option("signed-by"); signers != "" && wanted.option("signed-by") == "" && !m.hasKey() && !wanted.disabled &&
			(l.place.stanza != nil || !l.overlaps(*wanted)) {
			wanted.setOption("signed-by", signers)
			lender = l.place
		}
	}
	repeated := sources.find(func(e entry) bool {
		return !e.disabled && wanted.overlaps(e) && e.option("arch") == wanted.option("arch")
	})
	switch overlapping := sources.find(wanted.overlaps); {
	case m.CleanFile && !wanted.disabled && len(repeated) > 0:
		env.Note("Another file has this repository, so it is kept there and not in %s", file)
		enable(repeated, *wanted)
	case m.CleanFile:
		sources.add(file, *wanted)
		if wanted.disabled {
			disable(overlapping, *wanted)
		}
	case len(overlapping) == 0 && m.File == "" && lender != nil && lender.stanza != nil:
		added := *wanted
		if at := slices.IndexFunc(lender.read, func(e entry) bool { return sameURI(e.uri, added.uri) }); at >= 0 {
			added.uri = lender.read[at].uri // spelt alike, it can share the stanza
		}
		lender.add(added)
	case len(overlapping) == 0:
		sources.add(file, *wanted)
	case wanted.disabled:
		disable(overlapping, *wanted)
	default:
		enable(overlapping, *wanted)
	}
	for _, l := range sources.find(wanted.sharesRelease) {
		for _, field := range releaseFields {
			if key := strings.ToLower(field); wanted.option(key) != l.option(key) {
				l.dropOption(key)
				l.setOption(key, wanted.option(key))
			}
		}
	}
	return sources, sources.write()
}

// disable comments out whole lines, as Salt does. A stanza keeps its other components in use.
func disable(overlapping []*listed, wanted entry) {
	for _, l := range overlapping {
		if l.disabled {
			continue
		}
		off := l.entry
		off.disabled, off.comment = true, cmp.Or(wanted.comment, l.comment)
		if others := wanted.lacking(l.entry); l.place.stanza != nil && len(others) > 0 {
			off.components, l.components = (entry{components: others}).lacking(l.entry), others
			l.place.add(off)
		} else {
			l.entry = off
		}
	}
}

// enable makes one of the entries that overlap the wanted one give what the others do not.
// It keeps its other components, if they are in use.
func enable(overlapping []*listed, wanted entry) {
	active := slices.DeleteFunc(slices.Clone(overlapping), func(l *listed) bool { return l.disabled })
	alike := slices.DeleteFunc(slices.Clone(active), func(l *listed) bool { return !l.sameOptions(wanted) })
	l := slices.Concat(alike, active, overlapping)[0]
	if l.disabled {
		if off := l.entry; l.place.stanza != nil && len(wanted.lacking(off)) > 0 {
			off.components = wanted.lacking(off)
			l.place.add(off)
		}
		l.disabled, l.components = false, nil
	}
	if !l.sameOptions(wanted) {
		l.options = wanted.options
	}
	for _, other := range append(alike, l) {
		wanted.components = other.lacking(wanted)
	}
	if len(wanted.components) > 0 {
		l.components = slices.Concat(l.components, wanted.components)
	}
	if wanted.comment != "" && !sameComment(l.comment, wanted.comment) && !l.place.stanza.says(wanted.comment) {
		l.comment = wanted.comment
	}
}

// matcher returns the test for the repository's lines, and the components to take from them; nil for all.
func (a *absent) matcher() (func(entry) bool, []string, error) {
	if ppa, named, err := archiveOf(a.PPA, a.Name); named {
		return ppa.has, nil, err
	}
	unwanted, ok := parseEntry(strings.TrimSpace(a.Name))
	if !ok {
		return nil, nil, notALine(a.Name)
	}
	return unwanted.overlaps, unwanted.components, nil
}

func (a *absent) forApt(ctx context.Context, env *state.Env) (edited, error) {
	if a.PPA == "" && !strings.ContainsAny(a.Name, ": \t") { // formulas give dnf's ID on every system
		env.Warn(a.Name + " matches no repository, since apt's are found by their lines")
		return edited{}, nil
	}
	matches, components, err := a.matcher()
	if err != nil {
		return edited{}, err
	}
	sources, err := readSources(env.Host.View, "")
	if err != nil {
		return edited{}, err
	}
	for _, l := range sources.find(matches) {
		l.components = (entry{components: components}).lacking(l.entry)
		l.removed = len(components) == 0 || len(l.components) == 0
	}
	if err := sources.write(); err != nil {
		return edited{}, err
	}
	changes, err := save(env, sources.documents)
	if ppa, named, _ := archiveOf(a.PPA, a.Name); err == nil && named && len(changes) > 0 { // matcher has checked it
		err = a.removeArchiveKeys(ctx, env, ppa, sources, changes)
	}
	// As in Salt, only along with the repository: another state may be there to install the same key.
	if err == nil && len(changes) > 0 && len(a.KeyID) > 0 {
		err = removeTrustedKeys(env, a.KeyID, changes)
	}
	return edited{changes: changes}, err
}
