package service

import (
	"kmaster/minion/hostfunc"
)

// These do what the states service.enabled and service.disabled do.
type (
	enableFunc struct {
		hostfunc.ReturnsTrue
		enabled
	}
	disableFunc struct {
		hostfunc.ReturnsTrue
		disabled
	}
)
