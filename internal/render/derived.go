package render

import (
	"encoding/base64"
	"strings"
	"unicode"

	"kmaster/internal/value"
)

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

// DerivesFromSecret is HoldsSecret for a text that may be made from one. It also finds a piece of a secret, and what
// looks like a hash, unless a template, a grain or a plain pillar value spells that word out.
func (r *Renderer) DerivesFromSecret(text string) bool {
	if r.HoldsSecret(text) {
		return true
	}
	s := r.scrubber()
	for _, own := range word.FindAllString(text, -1) {
		suspect := looksRandom(own)
		for lower := strings.ToLower(own); !suspect && len(lower) >= pieceSize; lower = lower[1:] {
			suspect = s.pieces[lower[:pieceSize]] && (len(own) == pieceSize || !s.isPlain(r, lower[:pieceSize]))
		}
		if suspect && !s.isPlain(r, own) {
			return true
		}
	}
	return false
}

func (s *scrubber) isPlain(r *Renderer, text string) bool {
	return r.written(text) || s.plain.Lookup([]byte(text), 1) != nil
}

// looksRandom is stricter than looksEncoded, which also takes a name with a number, such as backend1.
func looksRandom(word string) bool {
	const shortest, fewestTurns = 10, 4
	turns, previous := 0, rune(0)
	for at, c := range word {
		if at > 0 && (unicode.IsDigit(c) != unicode.IsDigit(previous) || unicode.IsUpper(c) && unicode.IsLower(previous)) {
			turns++
		}
		previous = c
	}
	return len(word) >= shortest && turns >= fewestTurns
}

// CountSecretRead makes SecretReads grow, for a caller that uses a text which an earlier render made from a secret.
func (r *Renderer) CountSecretRead() { r.witness.Copy(value.NewSecret("")).(value.Secret).Reveal() }
