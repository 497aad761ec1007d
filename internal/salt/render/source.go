package render

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

const lineCost = 16 // bytes in a SourceKey

// Source is the text of an SLS, top or data file after Jinja, ready to be parsed.
type Source struct {
	Origin    string
	Text      string
	Sensitive bool // the render read a secret
	// CloudConfig marks a #cloud-config file, which has no Jinja and is no list of states.
	CloudConfig bool
	// GPG marks a pillar file that names that renderer, and so may hold PGP messages.
	GPG bool

	format string      // yaml, json or py; empty for text
	data   value.Value // of py
	cache  *Cache
	lines  func() jinja.LineMap      // nil if Jinja did not run
	near   func(offset int) diag.Pos // likewise
	redact func(string) string
}

// Data returns a file that is plain JSON, if its name ends in .json, or else plain YAML.
func Data(file tree.File, cache *Cache) (*Source, error) {
	cache.Meter().At(diag.Pos{File: file.Origin})
	text, err := cache.text(file)
	source := &Source{Origin: file.Origin, Text: withFinalNewline(text), format: "yaml", cache: cache}
	if strings.EqualFold(path.Ext(file.Path), ".json") {
		source.format = "json"
	}
	return source, err
}

// withFinalNewline keeps a block scalar at the end of a file the same however the file was saved.
func withFinalNewline(text string) string {
	if strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// place is Pos for an offset, and cheap.
func (s *Source) place(offset int) diag.Pos {
	if s.near != nil {
		return cmp.Or(s.near(offset), diag.Pos{File: s.Origin})
	}
	return diag.Pos{File: s.Origin, Line: 1 + strings.Count(s.Text[:min(offset, len(s.Text))], "\n")}
}

// Meter returns that of the evaluation which the source belongs to, or nil.
func (s *Source) Meter() *budget.Meter {
	if s == nil {
		return nil
	}
	return s.cache.Meter()
}

// Pos returns the place in the user's files that produced a line of the text.
func (s *Source) Pos(line int) diag.Pos {
	if s.lines != nil && line > 0 && len(s.lines()) > 0 {
		return s.lines().At(line)
	}
	return diag.Pos{File: s.Origin, Line: line}
}

// SourceKey tells rendered files apart, for use within a Memo key.
type SourceKey struct{ origin, text, places string }

// Key is equal for sources that have the same text from the same places. Two branches of a template may well write
// the same text.
func (s *Source) Key() SourceKey {
	var places []byte
	if s.lines != nil {
		meter := s.Meter()
		file := s.Origin
		for _, pos := range s.lines() {
			meter.Spend(lineCost)
			if pos.File != file {
				meter.Spend(2 * len(pos.File))
				file, places = pos.File, strconv.AppendQuote(places, pos.File)
			}
			places = append(strconv.AppendInt(places, int64(pos.Line), 10), ' ')
		}
	}
	return SourceKey{s.Origin, s.Text, string(places)}
}

// Problem returns a problem at a line of the text. Whatever the message takes from the text must be in quotes,
// so that it can be masked if the render read a secret.
func (s *Source) Problem(line int, format string, args ...any) diag.Problem {
	problem := diag.At(s.Pos(line), format, args...)
	if s.Sensitive {
		problem = problem.Masked(s.redact)
	}
	return problem
}
