package test

import "kmaster/minion/state"

// Kind implements state.Classified.
func (*reaction) Kind() state.Kind { return state.Elsewhere }

// Kind implements state.Classified.
func (*checkPillar) Kind() state.Kind { return state.Elsewhere }
