package blockdev

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the disk execution functions that look at a device.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "disk.fstype", Summary: "Returns the type of a device's file system, or ''.", Effect: funcs.ReadsHost, Recorded: true, New: funcs.Defaults(typeFunc{})},
	}
}
