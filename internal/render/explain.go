package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/value"
)

var (
	quotedText = regexp.MustCompile(`(?s)\B'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`)
	// ownWords are what messages quote of their own accord.
	ownWords = regexp.MustCompile(`^((dict|list|tuple|str|int|float|bool|None|NoneType)( object)?|[-+*/<>=%]{1,2}|fun|args|kwargs|return|absent)$`)
)

// explain improves the error of a failed render.
func (r *Renderer) explain(err error, sensitive bool) error {
	problems := slices.Clone(diag.From(err))
	for i := range problems {
		p := &problems[i]
		_, bare, _ := strings.Cut(r.missing, ".")
		if r.missing != "" && (strings.Contains(p.Message, "'"+r.missing+"'") || strings.Contains(p.Message, "salt object' has no attribute '"+bare+"'")) {
			p.Message = r.unknownFunction(r.missing).Error()
		}
		if sensitive {
			p.Message = r.redact(p.Message)
		}
	}
	return problems
}

// redact masks the secrets in a message, and whatever it quotes that is not written in a source file,
// as that may be made from a secret.
func (r *Renderer) redact(message string) string {
	secrets := value.SecretTexts(r.node.Pillar)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, value.Masked)
		}
	}
	return quotedText.ReplaceAllStringFunc(message, func(quoted string) string {
		text := quoted[1 : len(quoted)-1]
		for _, source := range r.sources {
			if strings.Contains(source, text) {
				return quoted
			}
		}
		if ownWords.MatchString(text) {
			return quoted
		}
		return quoted[:1] + value.Masked + quoted[:1]
	})
}
