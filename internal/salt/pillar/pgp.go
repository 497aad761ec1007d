package pillar

import (
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/value"
)

const (
	notDecrypted = "a PGP message is not decrypted here; start the file with `#!jinja|yaml|gpg`, encrypt the value with " +
		"`kmaster secret encrypt` instead, or write it in Base64 if nodes are to get the message itself"
	damagedPGP = "the PGP message is damaged, or is not written out whole in a pillar file; paste all that `gpg --armor --encrypt` prints"
	wholePGP   = "a PGP message cannot be the whole file, as which node gets a secret is decided before it is decrypted; encrypt each value by itself"
)

// refusePGP keeps a ciphertext from being deployed as the password. Salt's master can be set to decrypt every pillar
// file, so a file that does not name the renderer may still mean its messages to be decrypted.
func refusePGP(source *render.Source, node codec.YAMLNode) error {
	if !strings.Contains(source.Text, secret.PGPBegin) && !secret.HoldsPGP(source.Text) {
		return nil
	}
	if text, _ := node.Value.(string); secret.HoldsPGP(text) {
		return source.Problem(node.Line, wholePGP)
	}
	return findPGP(source, node)
}

func findPGP(source *render.Source, node codec.YAMLNode) error {
	source.Meter().Check()
	for _, child := range node.Children {
		if err := findPGP(source, child); err != nil {
			return err
		}
	}
	text, _ := value.AsString(node.Value)
	if why := pgpFault(text, source.GPG); why != "" {
		return source.Problem(node.Line, "%s", why)
	}
	return nil
}

func pgpFault(text string, decrypts bool) string {
	switch armored := strings.Contains(text, secret.PGPBegin); {
	case armored && decrypts:
		return damagedPGP
	case !decrypts && (secret.HoldsPGP(text) || armored && strings.Contains(text, secret.PGPEnd)):
		return notDecrypted
	}
	return ""
}
