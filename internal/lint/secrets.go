package lint

import (
	"regexp"

	"kmaster/internal/value"
)

var number = regexp.MustCompile(`\b\d+\b`)

// concealNumbers masks, in the arguments of a call, the numbers that may be made from a secret.
func (r *run) concealNumbers(text string) string {
	if r.renderer.SecretReads() == 0 {
		return text
	}
	return number.ReplaceAllStringFunc(text, func(digits string) string { return value.Str(r.renderer.Conceal(digits)) })
}
