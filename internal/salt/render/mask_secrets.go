package render

import (
	"encoding/base64"
	"strings"

	"kmaster/internal/salt/value"
)

// To mask is to replace the known texts of the secrets. To scrub is to replace what may be made from one too; see scrub.go.

// Mask replaces the pillar's secrets in text.
func (r *Renderer) Mask(text string) string { return r.mask.Text(text) }

// HoldsSecret reports whether a text has a secret of the pillar, as it is, in a common encoding, or decoded from Base64.
func (r *Renderer) HoldsSecret(text string) bool {
	if r.Mask(text) != text {
		return true
	}
	for _, secret := range value.SecretTexts(r.node.Pillar) {
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(secret), ""))
		if err == nil && len(decoded) >= pieceSize/2 && strings.Contains(text, string(decoded)) {
			return true
		}
	}
	return false
}

// CountSecretRead makes SecretReads grow, for a caller that uses a text which an earlier render made from a secret.
func (r *Renderer) CountSecretRead() { r.secretReads.Copy(value.NewSecret("")).(value.Secret).Reveal() }
