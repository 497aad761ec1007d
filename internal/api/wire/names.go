package wire

import (
	"fmt"
	"regexp"
)

const (
	// MaxAddresses bounds the addresses that are fixed for a node.
	MaxAddresses = 64
	maxName      = 253
)

var (
	nameSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	idSyntax   = regexp.MustCompile(`^[0-9a-f]{12}$`)
)

// CheckName checks a node's ID, a role or a provider. These reach targets, templates and file names.
func CheckName(what, name string) error {
	if len(name) > maxName || !nameSyntax.MatchString(name) {
		return fmt.Errorf("the %s %.80q is invalid: use up to %d letters, digits, dots, dashes and underscores, starting with a letter or digit",
			what, name, maxName)
	}
	return nil
}

// CheckID checks the ID of a job, a token or a request.
func CheckID(what, id string) error {
	if !idSyntax.MatchString(id) {
		return fmt.Errorf("the %s ID %.16q is invalid: it must be 12 hexadecimal digits", what, id)
	}
	return nil
}
