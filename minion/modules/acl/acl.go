// Package acl has the states for POSIX access control lists. It sets the kernel's attributes itself, as file steps,
// which can be previewed and undone.
package acl

import (
	"kmaster/minion/state"
)

// Definitions lists the acl functions.
func Definitions() []state.Definition {
	traits := state.Traits{Writing: state.NoText, SelfContained: true, NeverPruned: true}
	return []state.Definition{
		{Name: "acl.present", Summary: "Gives a user or a group rights to a path.", Traits: traits, New: func() state.Function { return &present{} }},
		{
			Name: "acl.absent", Summary: "Takes the entry of a user or a group out of a path's list.", Traits: traits,
			New: func() state.Function { return &absent{} }, NoEffect: map[string]string{"perms": "The entry is removed whatever rights it gives."},
		},
		{Name: "acl.list_present", Summary: "Gives several users or groups rights to a path.", Traits: traits, New: func() state.Function { return &listPresent{} }},
		{Name: "acl.list_absent", Summary: "Takes the entries of several users or groups out of a path's list.", Traits: traits, New: func() state.Function { return &listAbsent{} }},
	}
}
