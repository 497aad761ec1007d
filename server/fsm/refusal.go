package fsm

import "fmt"

// Refusal is the state machine's answer to a command that cannot be carried out. Nothing has changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func Refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }
