package render

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

var (
	quotedText = regexp.MustCompile(`(?s)\B'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`)
	// unrelated are further failures that no secret's value can cause, and those that have the hint already.
	unrelated = regexp.MustCompile(`is undefined|'dict object' has no|is not supported|is a stand-in`)
	// ownWords are what messages quote of their own accord.
	ownWords = regexp.MustCompile(`^((dict|list|tuple|str|int|float|bool|None|NoneType)( object)?|[-+*/<>=%]{1,2}|fun|args|kwargs|return|absent)$`)
)

// explain improves the error of a failed render.
func (r *Renderer) explain(err error, sensitive, stoodIn bool) error {
	problems := slices.Clone(diag.From(err))
	for i := range problems {
		p := &problems[i]
		_, bare, _ := strings.Cut(r.missing, ".")
		if r.missing != "" && (strings.Contains(p.Message, "'"+r.missing+"'") || strings.Contains(p.Message, "salt object' has no attribute '"+bare+"'")) {
			*p = diag.At(p.Pos, "%w", r.unknownFunction(r.missing))
		}
		if sensitive {
			p.Message = r.Redact(p.Message)
		}
		if kind := p.Class.Kind; stoodIn && kind != diag.UnsupportedFunction && kind != diag.Unanswered && !unrelated.MatchString(p.Message) {
			p.Message += standInHint
		}
	}
	return problems
}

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
