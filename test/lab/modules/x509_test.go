//go:build lab

package modules_test

import (
	"strings"
	"testing"

	"kmaster/test/lab"
)

const certificates = `
{% set signed = "signing_private_key: /pki/ca.key, signing_private_key_passphrase: hush, signing_cert: /pki/ca.crt" %}
ca-key: {x509.private_key_managed: [name: /pki/ca.key, bits: 2048, passphrase: hush, cipher: aes_128_cbc, verbose: False, makedirs: True]}
ca:
  x509.certificate_managed:
    - name: /pki/ca.crt
    - signing_private_key: /pki/ca.key
    - signing_private_key_passphrase: hush
    - CN: ca
    - C: US
    - Email: ca@example.com
    - basicConstraints: "critical CA:true, pathlen:0"
    - keyUsage: "critical cRLSign, keyCertSign"
    - subjectKeyIdentifier: hash
    - authorityKeyIdentifier: keyid,issuer:always
    - nameConstraints: {critical: True, permitted: ['DNS:example.com', 'IP:10.0.0.0/8']}
key: {x509.private_key_managed: [name: /pki/web.key, algo: ec, keysize: 384, user: daemon, mode: 640]}
csr: {x509.csr_managed: [name: /pki/web.csr, private_key: /pki/web.key, CN: web, subjectAltName: 'DNS:www.example.com, IP Address:10.0.0.1']}
web:
  x509.certificate_managed: [name: /pki/web.crt, {{ signed }}, csr: /pki/web.csr, extendedKeyUsage: serverAuth, authorityKeyIdentifier: keyid,
    crlDistributionPoints: 'URI:http://example.com/crl', authorityInfoAccess: 'OCSP;URI:http://example.com', certificatePolicies: 1.2.3]
crl: {x509.crl_managed: [name: /pki/ca.crl, {{ signed }}, revoked: [{certificate: /pki/web.crt, extensions: {CRLReason: superseded}}]]}
pem: {x509.pem_managed: [name: /pki/copy.crt, text: /pki/ca.crt]}`

func TestX509(t *testing.T) {
	n := bootWatchedNode(t, lab.New(t), "openssl", `cat /pki/* 2>/dev/null || true`)
	if text := n.Converges(t, certificates, "changed changed changed changed changed changed changed"); strings.Contains(text, "PRIVATE") {
		t.Errorf("the report has a key: %s", text)
	}
	const verify = `cd /pki; openssl verify -x509_strict -purpose sslserver -verify_hostname www.example.com -CAfile copy.crt web.crt`
	n.prints(t, verify+`; openssl pkey -in ca.key -passin pass:hush -check -noout; openssl req -in web.csr -verify -noout >/dev/null 2>&1; stat -c '%a %U' ca.key web.key
		{ openssl verify -crl_check -CRLfile ca.crl -CAfile ca.crt web.crt 2>&1 || true; } | grep -o 'certificate revoked'
		openssl x509 -in web.crt -noout -ext crlDistributionPoints,authorityInfoAccess | grep -o 'URI.*'`,
		"web.crt: OK Key is valid 400 root 640 daemon certificate revoked URI:http://example.com URI:http://example.com/crl")

	for _, form := range []string{"rsa -traditional -aes128", "pkcs8 -topk8"} {
		n.Run(t, `cd /pki; openssl `+form+` -in ca.key -passin pass:hush -passout pass:hush -out new; mv new ca.key`)
		n.apply(t, certificates, "", "ok ok ok ok ok ok ok")
	}
	n.Run(t, `openssl ecparam -genkey -name secp384r1 -out /pki/web.key`)
	n.Converges(t, certificates, "ok ok ok changed changed changed ok")
	n.Run(t, `rm /pki/ca.key`)
	n.Converges(t, certificates, "changed changed ok ok changed changed changed")
	n.prints(t, verify, "web.crt: OK")
}
