package python

import (
	"slices"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

// secretUse follows the secrets that Python has been given. Whatever hands one over counts as a read, as in a template.
// But Python may keep it, and use it in a later call that reads nothing.
type secretUse struct {
	seen      bool
	atImport  bool            // so any function may have it
	inContext bool            // so any that uses __context__ may
	functions map[string]bool // that have had one, and may remember it
}

// note counts a read for a reply that may be made from a secret. reads is the renderer's count before the request.
func (u *secretUse) note(renderer *render.Renderer, request, reply *message, reads int64) {
	isLookup := request.Args == nil
	if renderer.SecretReads() != reads {
		if !u.seen {
			u.seen, u.functions = true, map[string]bool{}
		}
		u.atImport, u.inContext = u.atImport || isLookup, u.inContext || reply.ContextUsed
		u.functions[request.Name] = true
		return
	}
	if u.seen && !isLookup && (u.atImport || u.inContext && reply.ContextUsed || u.functions[request.Name]) {
		renderer.CountSecretRead()
	} else if u.seen {
		answer, _ := reply.Value.decode() // the caller reports a fault
		u.noteHandedBack(renderer, answer)
	}
}

// noteLoss is note for a process that has ended, whose last words may be about any earlier call.
func (u *secretUse) noteLoss(renderer *render.Renderer) {
	if u.seen {
		renderer.CountSecretRead()
	}
}

// noteHandedBack counts a read if a value from Python has a secret.
func (u *secretUse) noteHandedBack(renderer *render.Renderer, v value.Value) {
	if u.seen && slices.ContainsFunc(value.Texts(v), renderer.HoldsSecret) {
		renderer.CountSecretRead()
	}
}
