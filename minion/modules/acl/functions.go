package acl

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the acl execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "acl.getfacl", Summary: "Returns the access control lists of some paths.", Effect: funcs.ReadsHost, New: funcs.Defaults(getFunc{}), Order: "* recursive"},
	}
}
