package service

import (
	"kmaster/minion/hostfunc"
)

// These do what the states service.running and service.dead do.
type (
	startFunc struct {
		hostfunc.ReturnsTrue
		running
	}
	stopFunc struct {
		hostfunc.ReturnsTrue
		dead
	}
)
