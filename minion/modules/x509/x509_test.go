package x509_test

import (
	"os"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const authority = `
ca-key: {x509.private_key_managed: [name: $DIR/ca.key, algo: ec, passphrase: hush]}
ca:
  x509.certificate_managed:
    - name: $DIR/ca.crt
    - signing_private_key: $DIR/ca.key
    - signing_private_key_passphrase: hush
    - CN: ca
    - basicConstraints: "critical CA:true"
    - keyUsage: "critical cRLSign, keyCertSign"
    - subjectKeyIdentifier: hash
    - authorityKeyIdentifier: keyid,issuer:always
key: {x509.private_key_managed: [name: $DIR/web.key, algo: ed25519]}
`

const signed = "signing_private_key: $DIR/ca.key, signing_private_key_passphrase: hush, signing_cert: $DIR/ca.crt"

func leaf(arguments string) string {
	return authority + "web: {x509.certificate_managed: [name: $DIR/web.crt, " + signed + ", private_key: $DIR/web.key, " + arguments + "]}\n"
}

func TestAnAuthorityAndWhatItSigns(t *testing.T) {
	node := statetest.New(t, authority+`
csr: {x509.csr_managed: [name: $DIR/web.csr, private_key: $DIR/web.key, subject: 'CN=web,O=a\, b', subjectAltName: ['DNS:web', {IP: 10.0.0.1}]]}
web: {x509.certificate_managed: [name: $DIR/web.crt, `+signed+`, csr: $DIR/web.csr, serial_number: '0A:0B', days_valid: 30, append_certs: [$DIR/ca.crt]]}
crl: {x509.crl_managed: [name: $DIR/ca.crl, `+signed+`, revoked: [{web: [certificate: $DIR/web.crt, reason: keyCompromise]}, {serial_number: 7, not_after: '2001-01-01 00:00:00'}]]}
pem: {x509.pem_managed: [name: $DIR/copy.key, text: $DIR/web.key]}`)
	if text := statetest.Describe(node.Converges()); strings.Contains(text, "PRIVATE") || strings.Contains(text, "hush") {
		t.Errorf("the report has a secret:\n%s", text)
	}
	if files := node.Files(); !strings.HasPrefix(files["web.key"], "0400 ") || !strings.HasPrefix(files["copy.key"], "0600 ") || strings.Count(files["web.crt"], "BEGIN") != 2 {
		t.Errorf("got %q", files)
	}
	node.Answers(map[string]string{
		"x509.read_certificate('$DIR/web.crt').subject.O":                                       "a, b",
		"x509.read_certificate('$DIR/web.crt').extensions.subjectAltName.value | join(' ')":     "DNS:web IP:10.0.0.1",
		"x509.read_crl('$DIR/ca.crl').revoked_certificates | list | join(' ')":                  "0A0B",
		"x509.verify_signature('$DIR/web.crt', '$DIR/ca.crt')":                                  "True",
		"x509.verify_signature('$DIR/web.crt')":                                                 "False",
		"x509.verify_crl('$DIR/ca.crl', '$DIR/ca.crt')":                                         "True",
		"x509.verify_private_key('$DIR/copy.key', '$DIR/web.csr')":                              "True",
		"x509.get_private_key_size('$DIR/ca.key', 'hush')":                                      "256",
		"x509.get_pem_entries('$DIR/*.crt') | length":                                           "2",
		"x509.will_expire('$DIR/web.crt', 31).will_expire":                                      "True",
		"x509.expires('$DIR/web.crt', 29)":                                                      "False",
		"x509.get_pem_entry(salt.x509.get_public_key('$DIR/web.key') | replace('\\n', ''))[:9]": "-----BEGI",
	})
}

func TestACertificateIsReplacedOnlyForAReason(t *testing.T) {
	first := statetest.New(t, leaf("CN: web, O: org, extendedKeyUsage: serverAuth, days_valid: 100"))
	first.Converges()
	for arguments, want := range map[string]string{
		"subject: [CN=web, O=org], extendedKeyUsage: [1.3.6.1.5.5.7.3.1], days_valid: 200": "is as declared",
		"commonName: www, O: org, extendedKeyUsage: serverAuth":                            "because of its subject",
		"CN: web, O: org": "because of its extendedKeyUsage",
		"CN: web, O: org, extendedKeyUsage: serverAuth, days_remaining: 101": "because of its expiry",
		"CN: web, O: org, extendedKeyUsage: serverAuth, algorithm: sha384":   "because of its digest",
		"signing_policy: web": "is as declared",
	} {
		node := statetest.New(t, leaf(arguments))
		node.Job.Pillar.Set("x509_signing_policies", value.NewDict("web", value.NewDict("CN", "web", "O", "org", "extendedKeyUsage", "serverAuth")))
		node.Seed(first.Files())
		if got := node.Apply().States[3].Comment; !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
		node.Apply("ok ca-key", "ok ca", "ok key", "ok web")
	}
}

func TestAKeyThatCannotBeReadIsNotReplaced(t *testing.T) {
	first := statetest.New(t, authority)
	first.Converges()
	for sls, want := range map[string]string{
		"x509.private_key_managed: [name: $DIR/ca.key, algo: ec, passphrase: other]":        "set overwrite: True",
		"x509.private_key_managed: [name: $DIR/ca.crt]":                                     "set overwrite: True",
		"x509.certificate_managed: [name: $DIR/web.key, signing_private_key: $DIR/web.key]": "holds a private key",
		"x509.certificate_managed: [name: $DIR/a, ca_server: ca, signing_policy: www]":      "pki.certificate",
		"x509.csr_managed: [name: $DIR/a, private_key: $DIR/web.key, keyUsage: signing]":    `"signing" is none of`,
		"x509.csr_managed: [name: $DIR/a, private_key: $DIR/web.key, subjectAltName: web]":  "is not a name such as",
		"x509.pem_managed: [name: $DIR/a, text: '-----BEGIN A----- AA==']":                  "no valid PEM",
	} {
		node := statetest.New(t, "x: {"+sls+"}")
		node.Seed(first.Files())
		node.Refuses(want)
	}
}

func TestAnUndoBringsBackAKey(t *testing.T) {
	first := statetest.New(t, authority)
	first.Converges()
	node := statetest.Undoable(t, "key: {x509.private_key_managed: [name: $DIR/web.key, algo: ec]}")
	node.Seed(first.Files())
	node.Apply("changed key")
	statetest.Undo(t, node, report.NodeRolledBack)
	text, err := os.ReadFile(node.Expand("$DIR/web.key"))
	must.Succeed(t, err)
	if "0400 "+string(text) != first.Files()["web.key"] {
		t.Error("the old key is not back")
	}
}
