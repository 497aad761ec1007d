package pip

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/kit/tool"
)

// requirement is one thing to install, as pip's command line or a line of a requirements file names it.
type requirement struct {
	text    string
	name    string // normalized; empty for an address that names no package
	extras  []string
	clauses []clause
	marker  string

	address  string // the URL that it comes from, without credentials, in the form that pip records
	revision string // of a repository
	inRepo   bool
	folder   string // within the repository or the archive
	editable bool

	constraint bool // it limits the version of a package, and asks for none
	opaque     bool // only pip can tell what it asks for
}

var (
	separators   = regexp.MustCompile(`[-_.]+`)
	namedForm    = regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(?:\[([^\]]*)\])?\s*(.*)$`)
	urlForm      = regexp.MustCompile(`^([a-z]+\+)?[a-z]+:/`)
	archiveForm  = regexp.MustCompile(`\.(whl|zip|tgz|tar|tar\.(gz|bz2|xz))$`)
	commitForm   = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	pathExtras   = regexp.MustCompile(`\[([^\]]*)\]$`)
	markerOfAURL = regexp.MustCompile(`\s;|;\s`)
)

func normalize(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "-") }

func (r requirement) String() string { return tool.WithoutCredentials(r.text) }

// parseRequirement takes a relative path to start from dir.
func parseRequirement(text, dir string) (requirement, error) {
	r := requirement{text: strings.TrimSpace(text)}
	body, marker, _ := strings.Cut(r.text, ";")
	if strings.Contains(body, "://") {
		parts := append(markerOfAURL.Split(r.text, 2), "")
		body, marker = parts[0], parts[1]
	}
	body, r.marker = strings.TrimSpace(body), marker
	named := namedForm.FindStringSubmatch(body)
	switch {
	case named != nil && strings.HasPrefix(named[3], "@"):
		r.name, r.extras = normalize(named[1]), splitList(named[2])
		return r, r.setAddress(strings.TrimSpace(named[3][1:]), dir)
	case strings.HasPrefix(body, "-"):
		return r, errors.New("an option belongs in extra_args")
	case strings.Contains(body, "/") || strings.HasPrefix(body, ".") || archiveForm.MatchString(body):
		return r, r.setAddress(body, dir)
	case named == nil:
		return r, errors.New("want a package's name, a URL or a path")
	}
	r.name, r.extras = normalize(named[1]), splitList(named[2])
	for _, part := range splitList(strings.Trim(named[3], "() ")) {
		c, valid := parseClause(part)
		if !valid {
			return r, errors.New("want versions such as ==1.2 or >=1.2,<2 after the name")
		}
		r.clauses = append(r.clauses, c)
	}
	return r, nil
}

// splitList returns the items between commas.
func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (r *requirement) setAddress(address, dir string) error {
	if !urlForm.MatchString(address) {
		if found := pathExtras.FindStringSubmatch(address); found != nil {
			address, r.extras = strings.TrimSuffix(address, found[0]), splitList(found[1])
		}
		if !path.IsAbs(address) {
			address = path.Join(dir, address)
		}
		r.address = "file://" + path.Clean(address)
		return nil
	}
	address, fragment, _ := strings.Cut(tool.WithoutCredentials(address), "#")
	options, _ := url.ParseQuery(fragment) // pip reports a fault in it
	if egg := namedForm.FindStringSubmatch(options.Get("egg")); egg != nil && r.name == "" {
		r.name, r.extras = normalize(egg[1]), splitList(egg[2])
	}
	r.folder = options.Get("subdirectory")
	if system := urlForm.FindStringSubmatch(address)[1]; system != "" {
		address, r.inRepo = address[len(system):], true
		if at := strings.LastIndex(address, "@"); at >= 0 {
			address, r.revision = address[:at], address[at+1:]
		}
	}
	if r.address = plainAddress(address); strings.HasSuffix(r.address, ":") {
		return errors.New("the URL names nothing")
	}
	return nil
}

// plainAddress makes the spellings of one URL equal.
func plainAddress(address string) string {
	if unescaped, err := url.PathUnescape(address); err == nil {
		address = unescaped
	}
	return strings.TrimRight(tool.WithoutCredentials(address), "/")
}

// isFixed reports whether it stands for one release, so that no registry can have a newer one.
func (r requirement) isFixed() bool {
	return slices.ContainsFunc(r.clauses, clause.isExact) || commitForm.MatchString(r.revision) ||
		!r.inRepo && strings.HasSuffix(r.address, ".whl")
}

// mayMove reports whether its address may hold other code at any time, as a branch or a local folder does.
func (r requirement) mayMove() bool {
	if r.inRepo {
		return !r.isFixed()
	}
	return r.opaque || strings.HasPrefix(r.address, "file:") && !r.editable && !r.isFixed()
}

func (r requirement) arguments() []string {
	if r.editable {
		return []string{"--editable", r.text}
	}
	return []string{r.text}
}
