package pillar

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// assured are the secrets that a node gets whatever grains it reports.
type assured struct {
	ciphertexts, marked map[string]bool
	patterns            []*regexp.Regexp // of !secret texts into which grains are printed
}

func newAssured() *assured {
	return &assured{ciphertexts: map[string]bool{}, marked: map[string]bool{}}
}

func (a *assured) add(s held) {
	for _, ciphertext := range ciphertextsIn(s.text) {
		a.ciphertexts[ciphertext] = true
	}
	if !s.marked {
		return
	}
	parts := jinja.Placeholder.Split(s.text, -1)
	if len(parts) == 1 {
		a.marked[s.text] = true
		return
	}
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	if pattern, err := regexp.Compile(`(?s)^` + strings.Join(parts, `(.*?)`) + `$`); err == nil { // one that is too long assures nothing
		a.patterns = append(a.patterns, pattern)
	}
}

// has reports whether a secret is assured. What a template has filled into it must be text that the node has reported.
func (a *assured) has(s held, grains *value.Dict) bool {
	if slices.ContainsFunc(ciphertextsIn(s.text), func(ciphertext string) bool { return !a.ciphertexts[ciphertext] }) {
		return false
	}
	return !s.marked || a.marked[s.text] || slices.ContainsFunc(a.patterns, func(pattern *regexp.Regexp) bool {
		match := pattern.FindStringSubmatch(s.text)
		return match != nil && !slices.ContainsFunc(match[1:], func(filled string) bool { return !spells(grains, strings.ToLower(filled)) })
	})
}

// spells reports whether a text of lower case is part of a value that v holds.
func spells(v value.Value, text string) bool {
	if items := value.Children(v); len(items) > 0 {
		return slices.ContainsFunc(items, func(item value.Value) bool { return spells(item, text) })
	}
	return strings.Contains(strings.ToLower(value.Str(v)), text)
}

// without returns the secrets that are not assured.
func (a *assured) without(secrets []held, grains *value.Dict) []held {
	return slices.DeleteFunc(secrets, func(s held) bool { return a.has(s, grains) })
}
