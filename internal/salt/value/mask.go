package value

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Mask replaces the text of known secrets. The zero value replaces nothing.
type Mask struct{ replacer *strings.Replacer }

// MaskOf returns the mask for every secret in v.
func MaskOf(v Value) Mask {
	secrets := SecretTexts(v)
	// Output may hold one line of a key, indented, and not the whole of it. Very short lines would mask ordinary text.
	const shortestLine, shortestChanged = 8, 6
	texts := slices.Clone(secrets)
	for _, secret := range secrets {
		texts = append(texts, strings.TrimSpace(secret))
		if len(secret) >= shortestChanged {
			texts = append(append(texts, strings.ToUpper(secret), strings.ToLower(secret)), Encodings(secret)...)
		}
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

// Encodings returns the forms in which programs commonly pass a text on.
func Encodings(text string) []string {
	quoted := strconv.Quote(text)
	forms := []string{
		quoted[1 : len(quoted)-1], url.QueryEscape(text), url.PathEscape(text), hex.EncodeToString([]byte(text)),
		base64.StdEncoding.EncodeToString([]byte(text)),
	}
	// Within a longer text, such as user:password, its base64 depends on where it starts, and its ends on its neighbours.
	for skip := range min(3, len(text)) {
		if rest := text[skip:]; len(rest) >= 6 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
		}
	}
	return forms
}

// Text returns text with each secret replaced.
func (m Mask) Text(text string) string {
	if m.replacer == nil {
		return text
	}
	return m.replacer.Replace(text)
}
