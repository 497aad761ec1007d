package pki

import (
	"strings"
)

// The kinds of keys. Names are unique only within a kind.
const (
	OwnKind    = "own" // kmaster's own
	CAKind     = "ca"
	SharedKind = "shared"
)

// KeyID returns what names a key among all kinds, such as ca/kubernetes.
func KeyID(kind, name string) string { return kind + "/" + name }

// SplitKeyID undoes KeyID.
func SplitKeyID(id string) (kind, name string) {
	kind, name, _ = strings.Cut(id, "/")
	return kind, name
}
