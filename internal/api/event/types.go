// Package event names the types of events, checks those that nodes send, and matches and prints them.
package event

import (
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
)

// The built-in types, which only masters make. Any other type is the tag of an event that a node has sent.
const (
	NodeJoined   = "node/joined"
	NodeRemoved  = "node/removed"
	NodeOffline  = "node/offline"
	NodeOnline   = "node/online"
	NodeStarted  = "node/started"
	NodeDrifted  = "node/drifted"
	NodeInSync   = "node/in_sync"
	NodeRepaired = "node/repaired"

	JobStarted = "job/started"
	JobEnded   = "job/ended"

	WorkflowStarted = "workflow/started"
	WorkflowEnded   = "workflow/ended"
	StepStarted     = "step/started"
	StepEnded       = "step/ended"

	TriggerStopped = "trigger/stopped"
	TriggerResumed = "trigger/resumed"

	RotationStarted = "rotation/started"
	RotationPhase   = "rotation/phase"
	RotationStopped = "rotation/stopped"
	RotationResumed = "rotation/resumed"
	RotationEnded   = "rotation/ended"

	ClusterRestored = "cluster/restored"
)

// Builtin lists the built-in types.
var Builtin = []string{
	NodeJoined, NodeRemoved, NodeOffline, NodeOnline, NodeStarted, NodeDrifted, NodeInSync, NodeRepaired, JobStarted, JobEnded,
	WorkflowStarted, WorkflowEnded, StepStarted, StepEnded, TriggerStopped, TriggerResumed, ClusterRestored,
	RotationStarted, RotationPhase, RotationStopped, RotationResumed, RotationEnded,
}

// saltMinion begins Salt's tag for NodeStarted.
const saltMinion = "salt/minion/"

var reservedPrefixes = []string{"node/", "job/", "workflow/", "step/", "trigger/", "rotation/", "cluster/"}

// IsBuiltin reports whether a type begins as only the masters' types may.
func IsBuiltin(eventType string) bool {
	return slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(eventType, prefix) })
}

// MayMatchSent reports whether a glob could match an event that a node sends.
func MayMatchSent(glob string) bool { return !IsBuiltin(glob) }

// MayMatchBuiltin reports whether a glob could match an event of a built-in type, by that or by Salt's tag.
func MayMatchBuiltin(glob string) bool {
	if literal := glob[:strings.IndexAny(glob+"*", "*?[")]; strings.HasPrefix(glob, "salt/") &&
		(strings.HasPrefix(literal, saltMinion) || literal != glob && strings.HasPrefix(saltMinion, literal)) {
		return true
	}
	return slices.ContainsFunc(Builtin, func(eventType string) bool { return fnmatch.Match(glob, eventType) })
}
