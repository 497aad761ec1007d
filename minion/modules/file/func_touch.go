package file

import (
	"kmaster/minion/hostfunc"
)

// touchFunc does what the state does.
type touchFunc struct {
	hostfunc.ReturnsTrue
	touch
}
