package cli

import "runtime/debug"

// stamp is set by the linker; see packaging/build.sh.
var stamp string

// version returns the version, such as 0.1.0+312.g1a2b3c4. A plain `go build` gets the one that Go records.
func version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
