package converge

import "kmaster/minion/preview"

// Stage is preview.Run.
var Stage preview.Func = preview.Run

// Abilities is preview's functions.
func Abilities() preview.Abilities { return preview.Abilities{} }
