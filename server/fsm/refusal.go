package fsm

import (
	"fmt"

	"kmaster/internal/api/wire"
)

// Refusal is the state machine's answer to a command that cannot be carried out. Nothing has changed.
// One that a program must recognise is wrapped by wire.WithCode, and its code reaches the caller through any master.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refuse formats a Refusal that has no code.
func Refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// NoJob is the refusal of a job that never existed, or has been pruned.
func NoJob(id string) error { return wire.WithCode(wire.NoJob, Refuse("there is no job %.64q", id)) }
