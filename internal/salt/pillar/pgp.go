package pillar

import (
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

const pgpBegin, pgpEnd = "-----BEGIN PGP MESSAGE-----", "-----END PGP MESSAGE-----"

// refusePGP keeps a ciphertext from being deployed as the password. Salt's master can be set to decrypt every pillar
// file, so a file need not say that it holds one.
func refusePGP(source *render.Source, node codec.YAMLNode) error {
	if !strings.Contains(source.Text, pgpBegin) {
		return nil
	}
	if line, found := findPGP(source, node); found {
		return source.Problem(line, "a PGP message is not decrypted; decrypt it with gpg and encrypt the value with `kmaster secret encrypt`, "+
			"or write it in Base64 if nodes are to get the message itself")
	}
	return nil
}

func findPGP(source *render.Source, node codec.YAMLNode) (line int, found bool) {
	source.Meter().Check()
	for _, child := range node.Children {
		if line, found := findPGP(source, child); found {
			return line, true
		}
	}
	text, _ := value.AsString(node.Value)
	return node.Line, strings.Contains(text, pgpBegin) && strings.Contains(text, pgpEnd)
}
