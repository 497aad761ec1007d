package workflow

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
)

var declaration = regexp.MustCompile(`(?m)(?:^[ \t]+|^[^\s#-].*?:[ \t]+\{?[ \t]*)salt(?:\.(?:state|function|wait_for_event|runner|wheel|parallel_runners)[ \t]*(?::|$)|` +
	`:\s+- (?:state|function|wait_for_event|runner|wheel)[ \t]*$)`)

// Declares reports whether the source of an SLS file has an orchestration state. It renders nothing.
func Declares(source string) bool {
	return strings.Contains(source, "salt") && declaration.MatchString(plainLines(source))
}

// plainLines gives a source the line breaks that the patterns expect. YAML takes a lone CR for one too.
func plainLines(source string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n"), "\r", "\n")
}

var includeList = regexp.MustCompile(`(?m)^include:[ \t]*(?:\[(.*)\]|((?:\s*(?:-|#|\{%).*)+))`)

// Finder tells a tree's workflows from its other SLS files, by their source.
type Finder struct {
	renderer *render.Renderer
	known    map[string]bool
	included map[string]bool // nil until it is needed
}

// NewFinder returns a finder for the state files of a tree.
func NewFinder(states tree.Files) *Finder {
	return &Finder{renderer: render.New(states, render.Node{}, nil), known: map[string]bool{}}
}

// Is reports whether an SLS has an orchestration state, or includes by a plain name a file that does.
func (f *Finder) Is(name string) bool {
	if is, known := f.known[name]; known {
		return is
	}
	f.known[name] = false // for includes that form a cycle
	file, err := f.renderer.FindSLS(name)
	if err != nil {
		return false
	}
	source, _ := file.Text() // a file that is no text is no workflow
	f.known[name] = Declares(source) || slices.ContainsFunc(includesOf(source, file), f.Is)
	return f.known[name]
}

// IsIncluded reports whether another workflow includes an SLS by a plain name.
func (f *Finder) IsIncluded(name string) bool {
	if f.included == nil {
		f.included = map[string]bool{}
		names, _ := f.renderer.MatchSLS("*") // then none is known to be
		for _, includer := range names {
			if file, err := f.renderer.FindSLS(includer); err == nil && f.Is(includer) {
				source, _ := file.Text()
				for _, included := range includesOf(source, file) {
					f.included[included] = true
				}
			}
		}
	}
	return f.included[name]
}

func includesOf(source string, file tree.File) (names []string) {
	list := includeList.FindStringSubmatch(plainLines(source))
	if list == nil {
		return nil
	}
	for _, item := range strings.FieldsFunc(list[1]+list[2], func(r rune) bool { return r == '\n' || r == ',' }) {
		item = strings.Trim(strings.TrimPrefix(strings.TrimSpace(item), "-"), ` '"`)
		if name, err := render.Absolute(item, file); err == nil && item != "" && !strings.ContainsAny(item, "{#* ") {
			names = append(names, name)
		}
	}
	return names
}

// Names returns all workflows.
func (f *Finder) Names() ([]string, error) {
	names, err := f.renderer.MatchSLS("*")
	return slices.DeleteFunc(names, func(name string) bool { return !f.Is(name) }), err
}
