package accounts

import "kmaster/minion/host"

// IsPredicted reports whether a dry run has left out a change to the user.
func IsPredicted(view host.View, name string) bool {
	_, assumed := host.Fact[*User](view, userKey(name))
	return assumed
}
