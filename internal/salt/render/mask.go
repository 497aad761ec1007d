package render

import (
	"encoding/base64"
	"regexp"
	"strings"

	"kmaster/internal/salt/value"
)

var (
	quotedText = regexp.MustCompile(`(?s)\B'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`)
	// ownWords are what messages quote of their own accord.
	ownWords = regexp.MustCompile(`^((dict|list|tuple|str|int|float|bool|None|NoneType)( object)?|[-+*/<>=%]{1,2}|fun|args|kwargs|return|absent)$`)
)

// Mask replaces the pillar's secrets in text.
func (r *Renderer) Mask(text string) string { return r.mask.Text(text) }

// written reports whether a template spells out text, which then is not made from a secret.
func (r *Renderer) written(text string) bool {
	for _, source := range r.sources {
		if text == "" || source().Lookup([]byte(text), 1) != nil {
			return true
		}
	}
	return false
}

// Conceal returns a copy of v, from a render that read a secret, that keeps only what a template spells out.
func (r *Renderer) Conceal(v value.Value) value.Value {
	switch v := v.(type) {
	case nil, bool:
		return v
	case *value.List:
		list := value.NewList()
		for _, item := range v.Items {
			list.Items = append(list.Items, r.Conceal(item))
		}
		return list
	case *value.Dict:
		dict := value.NewDict()
		for key, item := range v.All() {
			dict.Set(r.Conceal(key), r.Conceal(item))
		}
		return dict
	}
	if text := value.Str(v); !r.written(text) || r.Mask(text) != text {
		return value.Masked
	}
	return v
}

// Redact is Scrub for a message, which also masks whatever it quotes that may be made from a secret.
func (r *Renderer) Redact(message string) string {
	return quotedText.ReplaceAllStringFunc(r.Scrub(message), func(quoted string) string {
		if text := quoted[1 : len(quoted)-1]; r.written(text) || ownWords.MatchString(text) {
			return quoted
		}
		return quoted[:1] + value.Masked + quoted[:1]
	})
}

// HoldsSecret reports whether a text has a secret of the pillar, as it is, in a common encoding, or decoded from Base64.
func (r *Renderer) HoldsSecret(text string) bool {
	if r.Mask(text) != text {
		return true
	}
	for _, secret := range value.SecretTexts(r.node.Pillar) {
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(secret), ""))
		if err == nil && len(decoded) >= pieceSize/2 && strings.Contains(text, string(decoded)) {
			return true
		}
	}
	return false
}

// CountSecretRead makes SecretReads grow, for a caller that uses a text which an earlier render made from a secret.
func (r *Renderer) CountSecretRead() { r.witness.Copy(value.NewSecret("")).(value.Secret).Reveal() }
