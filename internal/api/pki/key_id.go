package pki

import (
	"strings"

	pb "kmaster/proto/kmaster/v1"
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

// PhaseName returns the word for a phase of a rotation: trust, reissue or drop.
func PhaseName(phase pb.RotationPhase) string {
	return strings.ToLower(strings.TrimPrefix(phase.String(), "ROTATION_PHASE_"))
}
