package codec

import (
	"regexp"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// literal is a scalar of someone else's file that no value can hold, such as a date or an integer past 64 bits.
// It is written back as it was read.
type literal string

func (literal) TypeName() string { return "literal" }
func (l literal) Repr() string   { return string(l) }

var (
	octalForm   = regexp.MustCompile(`^0[0-7_]+$`)
	literalForm = regexp.MustCompile(`^(?:[-+]?(?:[0-9]|0x)[0-9a-fA-F_:]*|\d{4}-\d\d?-\d\d?.*)$`)
)

// ExactScalar corrects what Salt's loader has made of a plain YAML scalar, for a file that is not Salt's:
// a leading zero means octal, and a date or a long integer is not text.
func ExactScalar(text string, loaded value.Value) value.Value {
	if octalForm.MatchString(text) {
		if n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 8, 64); err == nil {
			return int(n)
		}
		return literal(text)
	}
	if _, isText := loaded.(string); isText && literalForm.MatchString(text) && notText.MatchString(text) {
		return literal(text)
	}
	return loaded
}
