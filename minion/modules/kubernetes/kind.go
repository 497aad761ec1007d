package kubernetes

import "kmaster/minion/state"

// Kind implements state.Classified.
func (*applied) Kind() state.Kind { return state.Elsewhere }
