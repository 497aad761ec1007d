package service

import (
	"kmaster/minion/hostfunc"
)

// These do what the states service.masked and service.unmasked do.
type (
	maskFunc struct {
		hostfunc.ReturnsTrue
		masked
	}
	unmaskFunc struct {
		hostfunc.ReturnsTrue
		unmasked
	}
)
