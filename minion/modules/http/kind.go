package http

import "kmaster/minion/state"

// Kind implements state.Classified.
func (*query) Kind() state.Kind { return state.Elsewhere }
