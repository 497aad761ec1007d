package pillar

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// allowedSecrets are the secrets that a node gets whatever grains it reports.
type allowedSecrets struct {
	ciphertexts, marked map[string]bool
	patterns            []*regexp.Regexp // of !secret texts into which grains are printed
}

func newAllowedSecrets() *allowedSecrets {
	return &allowedSecrets{ciphertexts: map[string]bool{}, marked: map[string]bool{}}
}

func (a *allowedSecrets) add(s foundSecret) {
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
	if pattern, err := regexp.Compile(`(?s)^` + strings.Join(parts, `(.*?)`) + `$`); err == nil { // one that is too long allows nothing
		a.patterns = append(a.patterns, pattern)
	}
}

// has reports whether a secret is allowed. What a template has filled into it must be text that the node has reported.
func (a *allowedSecrets) has(s foundSecret, grains *value.Dict) bool {
	if slices.ContainsFunc(ciphertextsIn(s.text), func(ciphertext string) bool { return !a.ciphertexts[ciphertext] }) {
		return false
	}
	return !s.marked || a.marked[s.text] || slices.ContainsFunc(a.patterns, func(pattern *regexp.Regexp) bool {
		match := pattern.FindStringSubmatch(s.text)
		return match != nil && !slices.ContainsFunc(match[1:], func(filled string) bool { return !containsText(grains, strings.ToLower(filled)) })
	})
}

// containsText reports whether a text of lower case is part of a value that v holds.
func containsText(v value.Value, text string) bool {
	if items := value.Children(v); len(items) > 0 {
		return slices.ContainsFunc(items, func(item value.Value) bool { return containsText(item, text) })
	}
	return strings.Contains(strings.ToLower(value.Str(v)), text)
}

// refused returns the secrets that are not allowed.
func (a *allowedSecrets) refused(secrets []foundSecret, grains *value.Dict) []foundSecret {
	return slices.DeleteFunc(secrets, func(s foundSecret) bool { return a.has(s, grains) })
}
