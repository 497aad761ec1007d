// Package x509 has the x509 module, with the arguments of both of Salt's: the classic one and x509_v2.
package x509

import (
	"maps"

	"kmaster/minion/state"
)

// Definitions lists the x509 state functions.
func Definitions() []state.Definition {
	secret := func(names ...string) state.Traits {
		traits := state.Traits{Writing: state.AnyText, Subject: state.File, PrivateText: true, ReadsOnlyCredentials: true, FreshBytes: true, Roles: map[string]state.Role{}}
		for _, name := range names {
			traits.Roles[name] = state.Password
		}
		return traits
	}
	refused := func(names ...string) []string {
		return append(names, "attrs", "selinux", "tmp_dir", "tmp_ext", "encoding_errors", "path")
	}
	noEffect := func(more map[string]string) map[string]string {
		const windows = "It is for Windows."
		all := map[string]string{"win_owner": windows, "win_perms": windows, "win_deny_perms": windows, "win_inheritance": windows, "win_perms_reset": windows}
		maps.Copy(all, more)
		return all
	}
	toFile := map[string]string{"text": "The result always goes to the file."}
	keys, texts := secret("passphrase"), secret()
	keys.NeverPruned = true
	texts.FreshBytes, texts.Writing, texts.Roles = false, state.WholeText, map[string]state.Role{"text": state.Contents}
	return []state.Definition{
		{Name: "x509.private_key_managed", Summary: "Keeps a private key of the given type and size.", Reach: state.Files, Traits: keys,
			New: func() state.Function { return &privateKey{output: newOutput(), Algorithm: "rsa"} }, Unsupported: refused("pkcs12_encryption_compat=False"),
			NoEffect: noEffect(map[string]string{"verbose": "Nothing is printed while a key is made.", "text": toFile["text"]})},
		{Name: "x509.certificate_managed", Summary: "Keeps a certificate that is signed on the node, and renews it.", Reach: state.Files,
			Traits: secret("signing_private_key_passphrase", "private_key_passphrase", "public_key_passphrase"),
			New:    func() state.Function { return &certificate{output: newOutput(), Replace: true, SerialBits: 159} }, NoEffect: noEffect(toFile),
			Unsupported: refused("copypath", "prepend_cn=False", "version=3", "pkcs12_passphrase", "pkcs12_encryption_compat=False", "pkcs12_friendlyname")},
		{Name: "x509.csr_managed", Summary: "Keeps a certificate signing request.", Reach: state.Files, Traits: secret("private_key_passphrase"),
			New: func() state.Function { return &request{output: newOutput()} }, Unsupported: refused(), NoEffect: noEffect(toFile)},
		{Name: "x509.crl_managed", Summary: "Keeps a certificate revocation list, and renews it.", Reach: state.Files, Traits: secret("signing_private_key_passphrase"),
			New: func() state.Function { return &revocationList{output: newOutput(), DaysValid: 100} }, Unsupported: refused(), NoEffect: noEffect(toFile)},
		{Name: "x509.pem_managed", Summary: "Writes a PEM text, whose line breaks may have been lost.", Reach: state.Files, Traits: texts,
			New: func() state.Function { return &pemFile{output: newOutput()} }, Unsupported: refused(), NoEffect: noEffect(nil)},
	}
}
