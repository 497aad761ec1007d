package secret

import (
	"filippo.io/age"
)

// Reencrypt returns a ciphertext of the same value for the newest key. That is text itself if the newest key opens it,
// and empty if no key does.
func Reencrypt(text string, newest *age.X25519Identity, earlier ...*age.X25519Identity) string {
	ciphertext, err := Parse(text)
	if err != nil {
		return ""
	}
	if _, err := ciphertext.Decrypt(newest); err == nil {
		return text
	}
	plain, err := ciphertext.Decrypt(earlier...)
	if err != nil {
		return ""
	}
	renewed, _ := Encrypt(newest.Recipient(), []byte(plain)) // it is empty for a value that Encrypt cannot have made
	return renewed
}

// Substitute returns text with each ciphertext that renewed has replaced, and every other byte as it was.
func Substitute(text string, renewed map[string]string) string {
	return candidate.ReplaceAllStringFunc(text, func(found string) string {
		written := candidate.FindStringSubmatch(found)[1]
		if other := renewed[written]; other != "" {
			return other + found[len(written):]
		}
		return found
	})
}

// IsMention reports whether an occurrence is too short to be meant as a value, as the prefix in a comment is.
func (o Occurrence) IsMention() bool { return len(o.Text) <= len(prefix)+2*len(ageHeader) }
