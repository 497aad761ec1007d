package value

import (
	"cmp"
	"slices"
	"strings"
)

// Mask replaces the text of known secrets. The zero value replaces nothing.
type Mask struct{ replacer *strings.Replacer }

// MaskOf returns the mask for every secret in v.
func MaskOf(v Value) Mask {
	secrets := SecretTexts(v)
	// Output may hold one line of a key, indented, and not the whole of it. Very short lines would mask ordinary text.
	const shortestLine = 8
	texts := slices.Clone(secrets)
	for _, secret := range secrets {
		texts = append(texts, strings.TrimSpace(secret))
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				texts = append(texts, line)
			}
		}
	}
	// The longest goes first, so that a secret that begins with another is masked whole.
	slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, text := range texts {
		if text != "" {
			pairs = append(pairs, text, Masked)
		}
	}
	if pairs == nil {
		return Mask{}
	}
	return Mask{strings.NewReplacer(pairs...)}
}

// Text returns text with each secret replaced.
func (m Mask) Text(text string) string {
	if m.replacer == nil {
		return text
	}
	return m.replacer.Replace(text)
}
