package lint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/value"
)

// word matches the pieces into which a path or a URL may be taken apart.
var word = regexp.MustCompile(`[\pL\pN_+=]{3,}`)

var number = regexp.MustCompile(`\b\d+\b`)

// concealNumbers masks, in the arguments of a call, the numbers that may be made from a secret.
func (r *run) concealNumbers(text string) string {
	if r.renderer.SecretReads() == 0 {
		return text
	}
	return number.ReplaceAllStringFunc(text, func(digits string) string { return value.Str(r.renderer.Conceal(digits)) })
}

// concealer returns a function that masks, in a message, the pillar's secrets and whatever a state that read one
// holds without a template spelling it out.
func (r *run) concealer() func(string) string {
	var derived []string
	for _, chunk := range r.compiled.Chunks {
		if chunk.Sensitive && len(r.pending) > 0 {
			derived = r.appendDerived(derived, value.NewList(chunk.ID, chunk.Name, chunk.Args))
		}
	}
	slices.SortFunc(derived, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var pairs []string
	pieces := map[string]bool{}
	for _, text := range slices.Compact(derived) {
		pairs = append(pairs, text, value.Masked)
		for _, piece := range word.FindAllString(text, -1) {
			pieces[piece], pieces[strings.ToLower(piece)] = true, true
		}
	}
	whole := strings.NewReplacer(pairs...)
	return func(message string) string {
		return word.ReplaceAllStringFunc(whole.Replace(r.renderer.Mask(message)), func(piece string) string {
			if pieces[piece] {
				return value.Str(r.renderer.Conceal(piece))
			}
			return piece
		})
	}
}

func (r *run) appendDerived(derived []string, v value.Value) []string {
	items, isList := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items = slices.Concat(dict.Keys(), dict.Values())
	} else if !isList && value.Str(r.renderer.Conceal(v)) == value.Masked {
		return append(derived, value.Str(v))
	}
	for _, item := range items {
		derived = r.appendDerived(derived, item)
	}
	return derived
}
