// Package rotation replaces keys in three phases: trust both, reissue, drop the old. It orders the phases and drives
// them on the leader, from the replicated state. What a phase means is up to each Kind of key.
package rotation

import (
	"context"
	"fmt"

	pb "kmaster/proto/kmaster/v1"
)

// The phases, in their order.
const (
	Trust   = pb.RotationPhase_ROTATION_PHASE_TRUST
	Reissue = pb.RotationPhase_ROTATION_PHASE_REISSUE
	Drop    = pb.RotationPhase_ROTATION_PHASE_DROP
)

// Order says when a kind's keys have their turn. Keys of one order share their phases, and all three end before the
// next order begins. So no new key is sent or sealed under one that a removed master still has.
type Order int

// The orders.
const (
	SealOrder Order = iota
	OwnCAOrder
	TreeOrder
	SecretsOrder
)

// Step is one phase of a rotation, as one kind sees it.
type Step struct {
	// Rotation is the stored record, which must not be changed. In a preview of a new one it has no ID.
	Rotation *pb.Rotation
	Phase    pb.RotationPhase
	Keys     []string // the IDs of this kind's keys in the step
}

// Kind is one sort of key. List and Preview run on any master, and change nothing. The rest run on the leader, and
// may be repeated at any point, also by another leader: so they keep what matters in the replicated state, and the
// state machine checks their commands with rotationIsIn.
//
// An error is logged, shown as a wait and tried again, unless it is a Failure.
type Kind interface {
	Order() Order
	// List returns the keys that exist.
	List(ctx context.Context) ([]*pb.Key, error)
	// Preview says what a phase would do. It is also called before a rotation starts or resumes, which an error refuses.
	Preview(ctx context.Context, step Step) ([]*pb.RotationEffect, error)
	// Begin makes the keys enter the phase.
	Begin(ctx context.Context, step Step) error
	// Advance does what is due, and returns what the phase still waits for. It is called a few times a second, until
	// nothing is left, or with --skip-offline nothing but waits that are marked Offline.
	Advance(ctx context.Context, step Step) ([]*pb.RotationWait, error)
	// Finish is called at the end of each phase, once no kind waits for anything.
	Finish(ctx context.Context, step Step) error
}

// Failure stops a rotation until a user resumes it. Any viewer may read its text.
type Failure string

func (f Failure) Error() string { return string(f) }

// Fail returns a Failure.
func Fail(format string, args ...any) error { return Failure(fmt.Sprintf(format, args...)) }
