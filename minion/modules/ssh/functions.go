package ssh

import "kmaster/internal/salt/funcs"

// Functions lists the ssh execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{{
		Name: "ssh.set_auth_key", Summary: "Lets a public key log in as a user, and returns new, replace or no change.", Effect: funcs.ChangesHost, LikeState: true,
		New:   funcs.Defaults(setAuthKeyFunc{authorized: authorized{Enc: "ssh-rsa", Config: ".ssh/authorized_keys"}}),
		Order: "user key enc comment options config cache_keys fingerprint_hash_type", Unsupported: []string{"cache_keys"},
		NoEffect: map[string]string{"fingerprint_hash_type": "Keys are compared whole, not by their fingerprints."},
	}}
}
