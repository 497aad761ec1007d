package file

import "kmaster/minion/state"

// Kind implements state.Classified.
func (t *touch) Kind() state.Kind {
	if t.Modified == nil {
		return state.Acts
	}
	return state.Describes
}
