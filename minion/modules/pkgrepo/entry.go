package pkgrepo

import (
	"regexp"
	"slices"
	"strings"
)

// entry is a line of sources.list, or what a stanza says to the same effect.
type entry struct {
	disabled         bool
	kind, uri, suite string
	options          []string // each key=value
	components       []string
	comment          string
}

var entrySyntax = regexp.MustCompile(`^\s*(#+\s*)?(deb|deb-src)\s+(?:\[([^\]]*)\]\s*)?([\w+.-]+:[^\s#]+)\s+([^\s#]+)([^#]*)(#.*)?$`)

func parseEntry(line string) (entry, bool) {
	found := entrySyntax.FindStringSubmatch(line)
	if found == nil {
		return entry{}, false
	}
	return entry{found[1] != "", found[2], found[4], found[5], strings.Fields(found[3]), strings.Fields(found[6]), found[7]}, true
}

func (e entry) String() string {
	words := []string{e.kind}
	if e.disabled {
		words = []string{"#", e.kind}
	}
	if len(e.options) > 0 {
		words = append(words, "["+strings.Join(e.options, " ")+"]")
	}
	return strings.TrimSpace(strings.Join(slices.Concat(words, []string{e.uri, e.suite}, e.components, []string{e.comment}), " "))
}

// readsBack reports whether apt would read the entry's line as this entry.
func (e entry) readsBack() bool {
	read, ok := parseEntry(e.String())
	return ok && !strings.ContainsAny(e.String(), "\r\n") && read.uri == e.uri && read.suite == e.suite &&
		slices.Equal(read.components, e.components) && slices.Equal(read.options, e.options)
}

func (e entry) option(key string) string {
	for _, option := range e.options {
		if text, ok := strings.CutPrefix(option, key+"="); ok {
			return text
		}
	}
	return ""
}

// setOption leaves the option as it is if the text is empty.
func (e *entry) setOption(key, text string) {
	if text != "" && text != e.option(key) {
		e.dropOption(key)
		e.options = append(e.options, key+"="+text)
	}
}

func (e *entry) dropOption(key string) {
	e.options = slices.DeleteFunc(slices.Clone(e.options), func(option string) bool { return strings.HasPrefix(option, key+"=") })
}

func (e entry) sameOptions(other entry) bool {
	return slices.Equal(slices.Sorted(slices.Values(e.options)), slices.Sorted(slices.Values(other.options)))
}

func sameComment(a, b string) bool { return strings.Trim(a, "# \t") == strings.Trim(b, "# \t") }

// site is the repository's address without what apt leaves out when it names the lists: the scheme and credentials.
func (e entry) site() string {
	_, rest, _ := strings.Cut(withoutCredentials(e.uri), ":")
	return strings.Trim(rest, "/")
}

// sharesRelease reports whether two entries are in use and rest on one Release file.
func (e entry) sharesRelease(other entry) bool {
	return !e.disabled && !other.disabled && e.suite == other.suite && e.site() == other.site()
}

func sameURI(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

// overlaps reports whether two lines name some of the same packages.
func (e entry) overlaps(other entry) bool {
	shared := len(e.components) == 0 || len(other.components) == 0 || len(e.lacking(other)) < len(other.components)
	return e.kind == other.kind && sameURI(e.uri, other.uri) && e.suite == other.suite && shared
}

// lacking returns the components of other that e does not have.
func (e entry) lacking(other entry) []string {
	return slices.DeleteFunc(slices.Clone(other.components), func(name string) bool { return slices.Contains(e.components, name) })
}
