package pkgrepo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// launchpad is the address of Launchpad's API.
var launchpad = "https://api.launchpad.net/devel"

// archive is a personal package archive on Launchpad.
type archive struct{ owner, name string }

var (
	archiveForm = regexp.MustCompile(`^(?:ppa:)?~?([a-z0-9][a-z0-9+.-]*)(?:(?:/ubuntu)?/([a-z0-9][a-z0-9+.-]*))?$`)
	archiveURI  = regexp.MustCompile(`^https?://(?:[^/]*@)?(?:private-)?ppa\.launchpad(?:content)?\.net/([^/]+)/([^/]+)/ubuntu/?$`)
	ubuntuBase  = regexp.MustCompile(`(?m)^UBUNTU_CODENAME="?(\w+)`)
	authForm    = regexp.MustCompile(`^[^\s/@#:]+:[^\s/@#]+$`)
)

// archiveOf returns the archive that a state names in ppa or in name, if any.
func archiveOf(ppa, name string) (a archive, named bool, err error) {
	if ppa == "" && !strings.HasPrefix(name, "ppa:") {
		return a, false, nil
	}
	found := archiveForm.FindStringSubmatch(strings.TrimSpace(cmp.Or(ppa, name)))
	if found == nil {
		return a, true, arguments.Invalid("ppa", "want OWNER/NAME, such as git-core/ppa")
	}
	return archive{found[1], cmp.Or(found[2], "ppa")}, true, nil
}

func (a archive) String() string   { return a.owner + "/" + a.name }
func (a archive) fileName() string { return a.owner + "-ubuntu-" + a.name }
func (a archive) keyPath() string  { return "/etc/apt/keyrings/" + a.fileName() + ".gpg" }

// has reports whether an entry is for the archive, under any of Launchpad's host names.
func (a archive) has(e entry) bool {
	found := archiveURI.FindStringSubmatch(e.uri)
	return found != nil && found[1] == a.owner && found[2] == a.name
}

// signingKey asks Launchpad for the archive's key.
func (a archive) signingKey(ctx context.Context, env *state.Env) (string, error) {
	answer, plain, err := download(ctx, env, fmt.Sprintf("%s/~%s/+archive/ubuntu/%s?ws.op=getSigningKeyData", launchpad, a.owner, a.name), "")
	var key string
	switch {
	case err != nil:
	case plain:
		err = errors.New("the answer came over plain HTTP")
	case json.Unmarshal([]byte(answer), &key) != nil || key == "":
		err = errors.New("the answer has none; an archive gets its key with its first package")
	default:
		return key, nil
	}
	return "", fmt.Errorf("cannot get the key of ppa:%s from Launchpad: %w", a, err)
}

// ubuntuRelease returns the code name of the Ubuntu that the node is, or is based on.
func ubuntuRelease(env *state.Env) string {
	grains := env.Renderer.Node().Grains
	if name, _ := value.AsString(grains.Get("oscodename")); grains.Get("os") == "Ubuntu" && name != "" {
		return name
	}
	text, _ := env.Host.ReadFile("/etc/os-release") // without it, the state needs dist
	if found := ubuntuBase.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

// withArchive returns the state with its ppa written out as a line, a file and a key.
func (m *managed) withArchive(ctx context.Context, env *state.Env) (*managed, error) {
	a, named, err := archiveOf(m.PPA, m.Name)
	release := ""
	if named {
		release = ubuntuRelease(env)
	}
	switch _, isLine := parseEntry(strings.TrimSpace(m.Name)); {
	case err != nil:
		return nil, err
	case !named && m.PPAAuth != "":
		return nil, arguments.Invalid("ppa_auth", "it needs ppa")
	case !named:
		return m, nil
	case release == "" && isLine:
		env.Note("The line in name is used, since ppa is for Ubuntu")
		return m, nil
	case release == "" && m.Dist == "":
		return nil, arguments.Invalid("ppa", "this node is not Ubuntu; give dist, the release of Ubuntu whose packages it is to get")
	case m.PPAAuth != "" && !authForm.MatchString(m.PPAAuth):
		return nil, arguments.Invalid("ppa_auth", "want USER:PASSWORD")
	case m.PPAAuth != "" && !m.hasKey():
		return nil, arguments.Invalid("ppa_auth", "a private archive needs keyid")
	}
	wanted := entry{kind: cmp.Or(m.Type, "deb"), suite: cmp.Or(m.Dist, release), components: []string{"main"}}
	wanted.uri = "https://ppa.launchpadcontent.net/" + a.String() + "/ubuntu"
	if m.PPAAuth != "" {
		wanted.uri = "https://" + m.PPAAuth + "@private-ppa.launchpadcontent.net/" + a.String() + "/ubuntu"
	}
	sources, err := readSources(env.Host.View, "")
	if err != nil {
		return nil, err
	}
	full := *m
	full.File = cmp.Or(m.File, fmt.Sprintf("%s/%s-%s.list", aptFolder, a.fileName(), wanted.suite))
	// A line that add-apt-repository or Salt has written stays as it is, with the key that it has.
	known := sources.find(func(e entry) bool {
		return a.has(e) && e.kind == wanted.kind && e.suite == wanted.suite && !e.disabled && (m.PPAAuth == "" || strings.Contains(e.uri, "//"+m.PPAAuth+"@"))
	})
	keyPath := cmp.Or(m.SignedBy, a.keyPath())
	if len(known) > 0 {
		wanted.uri = known[0].uri
		if known[0].option("signed-by") != keyPath && m.SignedBy+m.KeyURL+m.KeyText == "" {
			if wanted.options = known[0].options; known[0].place.stanza != nil {
				wanted.dropOption("signed-by") // it may be the key itself, and a stanza keeps it anyway
			}
			full.line, full.KeyID, full.KeyServer = &wanted, nil, ""
			return &full, nil
		}
	}
	wanted.setOption("signed-by", keyPath)
	full.line = &wanted
	switch {
	case m.KeyURL+m.KeyText != "":
	case !m.enabled():
		full.KeyID, full.KeyServer = nil, ""
	case m.PPAAuth != "":
		full.KeyServer = cmp.Or(m.KeyServer, "hkps://keyserver.ubuntu.com")
	default:
		full.KeyServer = "" // Launchpad has the key itself
		if full.KeyText = m.presentKey(env.Host.View, keyPath); full.KeyText == "" {
			full.KeyText, err = a.signingKey(ctx, env)
		}
	}
	return &full, err
}

// presentKey returns the keyring at a path, if it will do.
func (m *managed) presentKey(view host.View, at string) string {
	text, _ := view.ReadFile(at) // writing it reports a fault
	if keys, err := publicKeys(text); err != nil || len(m.KeyID) > 0 && !m.KeyID.match(keys) {
		return ""
	}
	return text
}

// removeArchiveKeys removes the keyring that was written for an archive and, with keyid_ppa, its key from the trusted ones.
func (a *absent) removeArchiveKeys(ctx context.Context, env *state.Env, ppa archive, left *sourceList, changes report.Changes) error {
	key, err := env.Host.ReadFile(ppa.keyPath())
	inUse := slices.ContainsFunc(left.find(func(e entry) bool { return e.option("signed-by") == ppa.keyPath() }), func(l *listed) bool { return !l.removed })
	switch {
	case err == nil && !inUse:
		changes["key"] = ppa.keyPath()
		err = env.Host.Propose(host.Remove{Path: ppa.keyPath()})
	case host.IsMissing(err) && a.KeyIDFromPPA:
		key, err = ppa.signingKey(ctx, env)
	case host.IsMissing(err):
		return nil
	}
	if err != nil || !a.KeyIDFromPPA {
		return err
	}
	keys, err := publicKeys(key)
	if err != nil {
		return err
	}
	var ids keyIDs
	for _, one := range keys {
		ids = append(ids, one.fingerprint)
	}
	return removeTrustedKeys(env, ids, changes)
}

// dropOtherCredentials removes a private archive's lines with an earlier password, on which apt would fail.
func dropOtherCredentials(sources *sourceList, wanted entry) {
	for _, l := range sources.find(func(e entry) bool {
		return e.kind == wanted.kind && wanted.sharesRelease(e) && !sameURI(e.uri, wanted.uri)
	}) {
		l.removed = true
	}
}
