package render

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// This file keeps text that another node has published from being taken for a part of the tree.

const slotPrefix = "__slot__:"

// tagStart matches the start of a Jinja tag or a slot, with the words after it that no quoting would change.
var tagStart = regexp.MustCompile(`(?:\{[{%#]|` + slotPrefix + `)[\w .:|(\[*+-]{0,40}`)

var (
	errForeignTag = errors.New("the template holds text from the mine that Jinja would run; " +
		"pass that text in `context`, or leave out `template`")
	errForeignSlot  = errors.New("a text from the mine starts with " + slotPrefix + ", and would be called")
	errForeignLines = errors.New("a text from the mine has several lines, which would be read as YAML; " +
		"print it with the filter `json`, `yaml_encode` or `indent`")
)

// foreignText is the parts of the answers so far that would be more than text.
type foreignText struct{ tags, lines map[string]bool }

// Distrust notes a value that other nodes have had a say in.
func (r *Renderer) Distrust(v value.Value) {
	if r.foreign.tags == nil {
		r.foreign = foreignText{map[string]bool{}, map[string]bool{}}
	}
	anyScalar(v, func(text string) bool {
		for _, tag := range tagStart.FindAllString(text, -1) {
			r.foreign.tags[strings.TrimSpace(tag)] = true
		}
		if text = strings.TrimLeft(strings.TrimRight(text, " \r\n"), " "); strings.ContainsAny(text, "\r\n") {
			r.foreign.lines[text] = true
		}
		return false
	})
}

// checkTemplate is for a text that is about to be rendered, and that an earlier render may have made.
func (f foreignText) checkTemplate(text string) error {
	for tag := range f.tags {
		if tag[0] == '{' && strings.Contains(text, tag) {
			return errForeignTag
		}
	}
	return nil
}

// checkSource is for the result of an SLS file's Jinja.
func (f foreignText) checkSource(source *Source) error {
	for _, texts := range []map[string]bool{f.tags, f.lines} {
		for text := range texts {
			at, cause := strings.Index(source.Text, text), errForeignLines
			if !f.lines[text] {
				cause = errForeignSlot
			}
			if at >= 0 && (f.lines[text] || text[0] != '{') {
				return source.Problem(1+strings.Count(source.Text[:at], "\n"), "%w", cause)
			}
		}
	}
	return nil
}

// Discloses reports whether a value has the text of one of the pillar's secrets. With derived, what may be made from
// one counts too.
func (r *Renderer) Discloses(v value.Value, derived bool) bool {
	hide := r.Mask
	if derived {
		hide = r.Scrub
	}
	return len(value.SecretTexts(v)) > 0 || anyScalar(v, func(text string) bool { return hide(text) != text })
}

// anyScalar tries the text of each key and each value that is no collection, no boolean and not None.
func anyScalar(v value.Value, test func(string) bool) bool {
	items, nested := value.AsSequence(v)
	switch v := v.(type) {
	case nil, bool:
		return false
	case *value.Dict:
		items, nested = v.Pairs(), true
	}
	if nested {
		return slices.ContainsFunc(items, func(item value.Value) bool { return anyScalar(item, test) })
	}
	return test(value.Str(v))
}
