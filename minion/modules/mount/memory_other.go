//go:build !linux

package mount

// memory is unknown here: only offline commands run on other systems, and they mount nothing.
func memory() uint64 { return 0 }
