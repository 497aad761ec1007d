package preview

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// word matches the pieces into which a path or a URL may be taken apart.
var word = regexp.MustCompile(`[\pL\pN_+=]{3,}`)

// Scrubber returns a function that masks, in a message, the pillar's secrets and whatever a state that read one
// holds without a template spelling it out.
func Scrubber(renderer *render.Renderer, chunks []*sls.Chunk) func(string) string {
	derived := sync.OnceValues(func() (*strings.Replacer, map[string]bool) {
		var texts []string
		for _, chunk := range chunks {
			if chunk.Sensitive {
				texts = appendDerived(texts, renderer, value.NewList(chunk.ID, chunk.Name, chunk.Args))
			}
		}
		slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
		var pairs []string
		pieces := map[string]bool{}
		for _, text := range slices.Compact(texts) {
			pairs = append(pairs, text, value.Masked)
			for _, piece := range word.FindAllString(text, -1) {
				pieces[piece], pieces[strings.ToLower(piece)] = true, true
			}
		}
		return strings.NewReplacer(pairs...), pieces
	})
	return func(message string) string {
		whole, pieces := derived()
		return word.ReplaceAllStringFunc(whole.Replace(renderer.Mask(message)), func(piece string) string {
			if pieces[piece] {
				return value.Str(renderer.ScrubValue(piece))
			}
			return piece
		})
	}
}

func appendDerived(derived []string, renderer *render.Renderer, v value.Value) []string {
	items, isList := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items = slices.Concat(dict.Keys(), dict.Values())
	} else if !isList && value.Str(renderer.ScrubValue(v)) == value.Masked {
		return append(derived, value.Str(v))
	}
	for _, item := range items {
		derived = appendDerived(derived, renderer, item)
	}
	return derived
}

// Label returns a state's ID or name, unless it may be made from a secret. A file's path is needed to follow a report.
func (s State) Label(renderer *render.Renderer, text string) string {
	switch {
	case !s.Chunk.Sensitive:
		return renderer.Mask(text)
	case s.Subject == state.File:
		return renderer.Scrub(text)
	}
	return value.Str(renderer.ScrubValue(text))
}
