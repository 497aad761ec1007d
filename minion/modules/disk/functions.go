// Package disk has the execution functions that say how full the file systems are.
package disk

import "kmaster/internal/salt/funcs"

// Functions lists the disk execution functions.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: "disk." + name, Summary: summary, Effect: funcs.ReadsHost, New: create}
	}
	return []funcs.Definition{
		define("usage", "Returns the size and the use of each file system, in KiB.",
			funcs.Defaults(usageFunc{unit: "k", columns: [4]string{"1K-blocks", "used", "available", "capacity"}})),
		define("inodeusage", "Returns how many inodes each file system has and uses.",
			funcs.Defaults(usageFunc{unit: "i", columns: [4]string{"inodes", "used", "free", "use"}})),
		define("percent", "Returns how full one file system is, or each.", funcs.Defaults(percentFunc{})),
	}
}
