package pkg

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the pkg execution functions. pkg.version_cmp needs no host, and is in internal/salt/funcs.
func Functions() []funcs.Definition {
	unsupported := []string{"removed=False", "purge_desired=False"}
	noEffect := map[string]string{"use_context": "The answer is always current."}
	return []funcs.Definition{
		{Name: "pkg.version", Summary: "Returns the installed versions of some packages.", Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(versionFunc{}), Unsupported: unsupported, NoEffect: noEffect},
		{Name: "pkg.list_pkgs", Summary: "Returns the version of every installed package.", Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(listFunc{}), Order: "versions_as_list removed purge_desired", Unsupported: unsupported, NoEffect: noEffect},
		{Name: "pkg.refresh_db", Summary: "Fetches the lists of packages.", Effect: funcs.ChangesHost, New: funcs.Defaults(refreshFunc{})},
		{Name: "pkg.remove", Summary: "Removes packages, and keeps their configuration.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(removeFunc{})},
		{Name: "pkg.purge", Summary: "Removes packages and their configuration.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(removeFunc{purge: true})},
	}
}
