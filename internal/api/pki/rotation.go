package pki

import (
	"strings"

	"kmaster/internal/base/sets"
	pb "kmaster/proto/kmaster/v1"
)

// PhaseName returns the word for a phase of a rotation: trust, reissue or drop.
func PhaseName(phase pb.RotationPhase) string {
	return strings.ToLower(strings.TrimPrefix(phase.String(), "ROTATION_PHASE_"))
}

// RotatedKeys lists the IDs of a rotation's keys, sorted.
func RotatedKeys(rotation *pb.Rotation) (ids []string) {
	for _, step := range rotation.GetSteps() {
		ids = sets.Union(ids, step.Keys)
	}
	return ids
}

// RotateCommand returns the command that follows or resumes a rotation.
func RotateCommand(rotation *pb.Rotation) string {
	words := RotatedKeys(rotation)
	if rotation.All {
		words = []string{"--all"}
	}
	if rotation.SkipOffline {
		words = append(words, "--skip-offline")
	}
	return "kmaster keys rotate " + strings.Join(words, " ")
}
