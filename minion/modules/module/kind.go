package module

import "kmaster/minion/state"

// Kind implements state.Classified.
func (*run) Kind() state.Kind { return state.Acts }
