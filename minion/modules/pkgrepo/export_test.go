package pkgrepo

import "testing"

// UseLaunchpad points the package at another server until the test ends.
func UseLaunchpad(t *testing.T, address string) {
	before := launchpad
	launchpad = address
	t.Cleanup(func() { launchpad = before })
}
