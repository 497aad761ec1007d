package keyscan_test

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"math/rand/v2"
	"strings"
	"testing"

	"filippo.io/age"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/keyscan"
	"kmaster/test/must"
)

func armour(label, body string) string {
	return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n"
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// wrappings are the ways in which a key gets into a file.
var wrappings = map[string]func(string) string{
	"plain":     func(key string) string { return key },
	"CRLF, BOM": func(key string) string { return "\ufeff" + strings.ReplaceAll(key, "\n", "\r\n") },
	"indented":  func(key string) string { return "- contents: |\n    " + strings.ReplaceAll(key, "\n", "\n    ") },
	"comment":   func(key string) string { return "# " + strings.ReplaceAll(key, "\n", "\n# ") },
	"JSON":      func(key string) string { return string(must.Get(json.Marshal(map[string]string{"key": key}))) },
	"one line":  func(key string) string { return strings.ReplaceAll(key, "\n", " ") },
	"echoed":    func(key string) string { return "echo '" + strings.ReplaceAll(key, "\n", "' >>k\necho '") + "'" },
	"Base64":    func(key string) string { return "tls.key: " + encode(key) + "\ntype: tls\n" },
	"late":      func(key string) string { return strings.Repeat("BEGIN ;\n", 100) + armour("CERTIFICATE", "AAAA") + key },
}

func TestAnyKeyIsFoundInAnyWrapping(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	labels := []string{"", "RSA ", "EC ", "DSA ", "ENCRYPTED ", "OPENSSH ", "PGP "}
	for range 200 {
		block := &pem.Block{Type: labels[random.IntN(len(labels))] + "PRIVATE KEY", Bytes: make([]byte, 48+random.IntN(2000))}
		must.Get(source.Read(block.Bytes))
		if strings.HasPrefix(block.Type, "PGP") {
			block.Type += " BLOCK"
		}
		if random.IntN(2) == 0 {
			block.Headers = map[string]string{"Proc-Type": "4,ENCRYPTED"}
		}
		for name, wrap := range wrappings {
			text := wrap(string(pem.EncodeToMemory(block)))
			if found := keyscan.Find("f", []byte(text)); found.What == "" || found.Own {
				t.Fatalf("%s: %+v in\n%s", name, found, text)
			}
		}
	}
}

func TestKinds(t *testing.T) {
	authority := must.Get(pki.NewAuthority())
	key := must.Get(pki.NewKey())
	keyText, caText := must.Get(pki.EncodeKey(key)), pki.EncodeCertificate(authority.Certificate.Raw)
	certText := pki.EncodeCertificate(must.Get(authority.Issue(pki.Identity{Role: pki.User, Name: "a"}, key.Public())).Raw)
	line := strings.Split(certText, "\n")[1]
	for text, want := range map[string]string{
		string(must.Get(pki.Credentials{CA: caText, Cert: certText, Key: keyText}.Encode(""))): "own",
		"token: " + pki.NewToken(pki.Pin(strings.Repeat("a", 64))).Encode():                    "own",

		caText + keyText: "key",
		string(must.Get(x509.MarshalPKCS8PrivateKey(key))):                         "key",
		must.Get(age.GenerateX25519Identity()).String():                            "key",
		armour("OPENSSH PRIVATE KEY", "short-1"):                                   "key",
		"-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat(line+"\n", 5):         "key",
		"PuTTY-User-Key-File-3: ssh-ed25519\r\nPrivate-Lines: 1\r\n" + line + "\r": "key",
		"[Interface]\nPrivateKey = " + line[:43] + "=\n":                           "key",
		"user: ci\nclient-key-data: " + encode(keyText):                            "key",

		certText + caText:                                                              "",
		string(authority.Certificate.Raw):                                              "",
		"data: " + encode(caText):                                                      "",
		armour("PGP PUBLIC KEY BLOCK", line):                                           "",
		armour("RSA PRIVATE KEY", ""):                                                  "",
		armour("RSA PRIVATE KEY", "NOT_SET"):                                           "",
		armour("RSA PRIVATE KEY", "...."):                                              "",
		armour("RSA PRIVATE KEY", line+"\n..."):                                        "",
		armour("RSA PRIVATE KEY", "(key 1 here)"):                                      "",
		armour("PRIVATE KEY", "base64-data"):                                           "",
		armour("PRIVATE KEY", "{{ pillar['k1'] | indent(4) }}"):                        "",
		armour("PRIVATE KEY", strings.Repeat("X", 64)):                                 "",
		"grep -e '-----BEGIN PRIVATE KEY-----' k\n" + strings.Repeat(line+"\n", 5):     "",
		"sed -n '/-----BEGIN PRIVATE KEY-----/,/-----END PRIVATE KEY-----/p'":          "",
		"PrivateKey = {{ key }}\nAGE-SECRET-KEY-1XXXXXXXXXXXXXXXXXXXXXX km1.ID.SECRET": "",
		"\x7fELF" + keyText:                                                            "",
	} {
		got, found := "", keyscan.Find("f", []byte(text))
		if found.Own {
			got = "own"
		} else if found.What != "" {
			got = "key"
		}
		if got != want {
			t.Errorf("got %+v, want %q, in\n%s", found, want, text)
		}
	}
}

// Quadratic work on one of these would outlast the test.
func TestRepeatedMarkersTakeLinearTime(t *testing.T) {
	for _, marker := range []string{"-----BEGIN PRIVATE KEY-----\n", "BEGIN PRIVATE KEY ", "LS0tLS1CRUdJTi", "LS0tLS1CRUdJTi.", "Private-Lines:"} {
		if found := keyscan.Find("f", []byte(strings.Repeat(marker, 100_000))); found.What != "" {
			t.Errorf("%q: %+v", marker, found)
		}
	}
}
