// Package ssh has the states that edit OpenSSH's authorized_keys and known_hosts files.
package ssh

import (
	"encoding/base64"
	"encoding/binary"
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

// Definitions lists the ssh_auth and ssh_known_hosts functions.
func Definitions() []state.Definition {
	usual := authorized{Enc: "ssh-rsa", Config: ".ssh/authorized_keys"}
	noFingerprints := map[string]string{"fingerprint_hash_type": "Keys are compared whole, not by their fingerprints."}
	definitions := []state.Definition{
		{Name: "ssh_auth.present", Summary: "Lets a public key log in as a user.",
			Traits:   state.Traits{IgnoresUnknown: true},
			NoEffect: noFingerprints,
			New:      func() state.Function { return &authPresent{authorized: usual} }},
		{Name: "ssh_auth.absent", Summary: "Removes a user's authorized key.", NoEffect: noFingerprints,
			New: func() state.Function { return &authAbsent{authorized: usual} }},
		{Name: "ssh_auth.manage", Summary: "Gives a user exactly these authorized keys.",
			Traits:   state.Traits{IgnoresUnknown: true},
			NoEffect: noFingerprints,
			New:      func() state.Function { return &authManage{authorized: usual} }},
		{Name: "ssh_known_hosts.present", Summary: "Records a host's given public key; hosts are never scanned.",
			Traits: state.Traits{FreshBytes: true}, // a hashed name has a random salt
			New:    func() state.Function { return &knownPresent{known: known{Port: usualPort}, Hash: true} },
			NoEffect: map[string]string{
				"timeout": "It limits a scan, and hosts are never scanned.", "fingerprint_hash_type": "A fingerprint's length tells which hash it is.",
			}},
		{Name: "ssh_known_hosts.absent", Summary: "Forgets a host's public keys.",
			New: func() state.Function { return &knownAbsent{known{Port: usualPort}} }},
	}
	for i := range definitions {
		definitions[i].Reach = state.Files
	}
	return definitions
}

const typePattern = `(?:webauthn-)?(?:sk-)?(?:ssh|ecdsa|rsa)-[\w@.-]+`

var (
	typeForm   = regexp.MustCompile(`^` + typePattern + `$`)
	shortTypes = map[string]string{
		"r": "ssh-rsa", "rsa": "ssh-rsa", "d": "ssh-dss", "dsa": "ssh-dss", "dss": "ssh-dss",
		"e": "ecdsa-sha2-nistp256", "ecdsa": "ecdsa-sha2-nistp256", "ed25519": "ssh-ed25519",
	}
)

// keyType checks a key and returns its type in full. OpenSSH would silently pass over a line with the wrong one.
func keyType(argument, enc, key string) (string, error) {
	enc = strings.TrimSpace(enc)
	if shortTypes[enc] != "" {
		enc = shortTypes[enc]
	}
	blob, err := base64.StdEncoding.DecodeString(key)
	if err != nil || len(blob) == 0 {
		return "", arguments.Invalid(argument, "the public key is not valid base64")
	}
	own := embeddedType(blob)
	signsWith := strings.HasPrefix(own, "ssh-rsa") && strings.HasPrefix(enc, "rsa-sha2-") || enc == "webauthn-"+own
	switch {
	case enc == "" && own != "":
		return own, nil
	case !typeForm.MatchString(enc):
		return "", arguments.Invalid("enc", "%q is not a type of key", enc)
	case own != "" && own != enc && !signsWith:
		return "", arguments.Invalid("enc", "the key's type is %s, not %s", own, enc)
	}
	return enc, nil
}

func embeddedType(blob []byte) string {
	const header = 4
	if len(blob) > header {
		if size := binary.BigEndian.Uint32(blob); int64(size) <= int64(len(blob)-header) && typeForm.Match(blob[header:header+size]) {
			return string(blob[header : header+size])
		}
	}
	return ""
}
