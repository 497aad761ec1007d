package x509

import "kmaster/internal/salt/funcs"

// Functions lists the x509 execution functions.
func Functions() []funcs.Definition {
	all := []funcs.Definition{
		{Name: "x509.read_certificate", Summary: "Describes a certificate.", New: funcs.Defaults(readCertificateFunc{})},
		{Name: "x509.read_certificates", Summary: "Describes the certificates whose paths match a pattern.", New: funcs.Defaults(globFunc{read: certificateEntry})},
		{Name: "x509.read_csr", Summary: "Describes a certificate request.", New: funcs.Defaults(readRequestFunc{})},
		{Name: "x509.read_crl", Summary: "Describes a revocation list.", New: funcs.Defaults(readListFunc{})},
		{Name: "x509.expires", Summary: "Reports whether a certificate ends within some days.", New: funcs.Defaults(expiryFunc{})},
		{Name: "x509.expired", Summary: "Tells whether a certificate has ended.", Order: "certificate", New: funcs.Defaults(expiryFunc{key: "expired"})},
		{Name: "x509.will_expire", Summary: "Tells whether a certificate ends within some days.", New: funcs.Defaults(expiryFunc{key: "will_expire"})},
		{Name: "x509.get_pem_entry", Summary: "Returns the first PEM block of a text or a file.", New: funcs.Defaults(pemEntryFunc{}), Private: true},
		{Name: "x509.get_pem_entries", Summary: "Returns the first PEM block of each file whose path matches a pattern.", New: funcs.Defaults(globFunc{read: firstEntry}), Private: true},
		{Name: "x509.get_public_key", Summary: "Returns the public key of a key, a certificate or a request.", New: funcs.Defaults(publicKeyFunc{}), Unsupported: []string{"asObj=False"}},
		{Name: "x509.get_private_key_size", Summary: "Returns the bits of a private key.", New: funcs.Defaults(keySizeFunc{})},
		{Name: "x509.verify_private_key", Summary: "Reports whether a private key belongs to a public key or a certificate.", New: funcs.Defaults(verifyKeyFunc{})},
		{Name: "x509.verify_signature", Summary: "Reports whether a key has signed a certificate.", New: funcs.Defaults(verifySignatureFunc{})},
		{Name: "x509.verify_crl", Summary: "Reports whether a certificate's key has signed a revocation list.", New: funcs.Defaults(verifyListFunc{})},
	}
	for i := range all {
		all[i].Effect, all[i].ReadsOnlyFiles, all[i].LikeState = funcs.ReadsHost, true, true
	}
	return all
}
