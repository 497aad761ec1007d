package git

import "kmaster/minion/state"

// Kind implements state.Classified.
func (*latest) Kind() state.Kind { return state.Elsewhere }
