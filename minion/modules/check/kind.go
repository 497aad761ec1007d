package check

import "kmaster/minion/state"

// Kind implements state.Classified.
func (*polling) Kind() state.Kind { return state.Elsewhere }
