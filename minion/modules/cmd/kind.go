package cmd

import "kmaster/minion/state"

// Kind implements state.Classified.
func (*execution) Kind() state.Kind { return state.Acts }
