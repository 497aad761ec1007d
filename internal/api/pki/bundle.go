package pki

import "strings"

// EncodeCertificates returns DER certificates as one PEM text.
func EncodeCertificates(all [][]byte) string {
	var text strings.Builder
	for _, der := range all {
		text.WriteString(EncodeCertificate(der))
	}
	return text.String()
}
