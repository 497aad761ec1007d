// Package keyscan recognises private keys, and kmaster's own credentials, in the content of a file.
package keyscan

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"iter"
	"path"
	"regexp"
)

const (
	// Limit is how much of a file is looked at, which is all of any that can be an SLS or a template.
	Limit       = 16 << 20
	binaryLimit = 1 << 20
)

// Finding is a secret in a file. It holds none of the secret's text.
type Finding struct {
	What string // such as "a private key"; empty if nothing was found
	Own  bool   // it is a way into a kmaster fleet, which no node has a use for
	Line int    // 0 if it has none
}

// A signature is a text that is cheap to look for, and what must follow it.
type signature struct {
	marker, what string
	rest         *regexp.Regexp
}

var (
	ownSignatures = []signature{
		{"km1.", "a join token", regexp.MustCompile(`^[0-9a-f]{12}\.[0-9a-f]{32}\.[0-9a-f]{64}`)},
		{"kmaster-seal ", "a master's seal key", regexp.MustCompile(`^\d+ ([0-9a-f]{64})`)},
	}
	keySignatures = []signature{
		{"AGE-SECRET-KEY-", "an age secret key", regexp.MustCompile(`^(?:PQ-)?1([0-9A-Z]{20,})`)},
		{"Private-Lines:", "a PuTTY private key", regexp.MustCompile(`^ *\d+(?:\s|\\[rn])+([\w+/=-]+)(?:[\s\\]|$)`)},
		{"PrivateKey", "a WireGuard private key", regexp.MustCompile(`^ *= *([A-Za-z0-9+/]{43})=`)},
	}
	dataFolder = regexp.MustCompile(`^km(?:aster|inion) \d+\s*$`)
	kubeconfig = regexp.MustCompile(`\buser"?: *"?kmaster"?,?\s`)
	// shroudedKeyBag is the object identifier of a key in a PKCS #12 file, which may also hold only certificates.
	shroudedKeyBag = []byte("\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02")
)

// Find returns the most serious secret in a file that starts with data, in time that is linear in its length.
func Find(name string, data []byte) Finding {
	if path.Base(name) == "format" && dataFolder.Match(data) {
		return Finding{What: "the mark of a daemon's data folder", Own: true}
	}
	if bytes.HasPrefix(data, []byte("\x7fELF")) { // libraries have keys for their self-tests
		return Finding{}
	}
	if isDER(data) {
		return Finding{What: "a private key"}
	}
	if bytes.IndexByte(data[:min(len(data), 8<<10)], 0) >= 0 {
		data = data[:min(len(data), binaryLimit)]
	}
	found := func(what string, own bool, at int) Finding {
		return Finding{what, own, 1 + bytes.Count(data[:at], []byte("\n"))}
	}
	if what, at := findSignature(data, ownSignatures); at >= 0 {
		return found(what, true, at)
	}
	if at := findPEM(data); at >= 0 {
		if bytes.Contains(data, []byte(`"token_id"`)) && bytes.Contains(data, []byte(`"ca"`)) || holdsFleetCertificate(data) {
			return found("the credentials of a kmaster user or node", true, at)
		}
		return found("a private key", false, at)
	}
	if at := findEncodedPEM(data); at >= 0 {
		if bytes.Contains(data, []byte("client-key-data")) && kubeconfig.Match(data) {
			return found("the credentials from `kmaster kubeconfig`", true, at)
		}
		return found("a private key in Base64", false, at)
	}
	if what, at := findSignature(data, keySignatures); at >= 0 {
		return found(what, false, at)
	}
	return Finding{}
}

// after yields where each marker in data starts, and what follows it.
func after(data []byte, marker string) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for rest, found := data, true; found; {
			if _, rest, found = bytes.Cut(rest, []byte(marker)); found && !yield(len(data)-len(rest)-len(marker), rest) {
				return
			}
		}
	}
}

func findSignature(data []byte, signs []signature) (what string, at int) {
	for _, s := range signs {
		for at, rest := range after(data, s.marker) {
			match := s.rest.FindSubmatch(rest[:min(len(rest), 256)])
			if len(match) == 1 || len(match) > 1 && !isPlaceholder(match[1]) {
				return s.what, at
			}
		}
	}
	return "", -1
}

func isDER(data []byte) bool {
	if len(data) < 32 || len(data) > 64<<10 || data[0] != 0x30 {
		return false
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(data)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(data)
	_, sec1 := x509.ParseECPrivateKey(data)
	return pkcs8 == nil || pkcs1 == nil || sec1 == nil || bytes.Contains(data, shroudedKeyBag)
}

// findEncodedPEM finds a key as kubeconfigs, Kubernetes secrets and file.decode have it: PEM, in Base64 once more.
func findEncodedPEM(data []byte) int {
	const begin = "LS0tLS1CRUdJTi" // "-----BEGIN"
	done := 0
	for at := range after(data, begin) {
		if at < done {
			continue
		}
		var encoded []byte
		for done = at; done < len(data) && (isBase64(data[done]) || isSpace(data[done])); done++ {
			if isBase64(data[done]) {
				encoded = append(encoded, data[done])
			}
		}
		plain, _ := base64.RawStdEncoding.AppendDecode(nil, encoded[:len(encoded)/4*4])
		if findPEM(plain) >= 0 {
			return at
		}
	}
	return -1
}
