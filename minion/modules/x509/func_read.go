package x509

import (
	"context"
	"crypto"
	"crypto/sha1" //nolint:gosec // a fingerprint
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

func colons(data []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", data), " ", ":") }

func timeText(t time.Time) string { return t.UTC().Format(time.DateTime) }

func describeName(raw []byte) *value.Dict {
	parts := value.NewDict()
	for _, one := range attributesOf(raw) {
		parts.Set(nameOf(one.Type, attributeIDs), fmt.Sprint(one.Value))
	}
	return parts
}

func nameText(raw []byte) string {
	var name pkix.RDNSequence
	_, _ = asn1.Unmarshal(raw, &name) // it has been parsed before
	return name.String()
}

func describeKey(key crypto.PublicKey) *value.Dict {
	algorithm, bits := kindOf(key)
	if bits == 0 {
		return value.NewDict("key_size", nil, "key_type", algorithm)
	}
	return value.NewDict("key_size", bits, "key_type", algorithm)
}

// algorithmName is OpenSSL's.
func algorithmName(algorithm x509.SignatureAlgorithm) string {
	if digest, isRSA := strings.CutSuffix(algorithm.String(), "-RSA"); isRSA {
		return strings.ToLower(digest) + "WithRSAEncryption"
	} else if digest, isEC := strings.CutPrefix(algorithm.String(), "ECDSA-"); isEC {
		return "ecdsa-with-" + digest
	}
	return strings.ToLower(algorithm.String())
}

// describeExtensions gives the values of the usual ones, and of the others only whether they are critical.
func describeExtensions(list []pkix.Extension) *value.Dict {
	all := value.NewDict()
	for _, argument := range arguments.Of(&extensions{}) {
		if e := findExtension(list, argument.Name); e != nil {
			all.Set(argument.Name, value.NewDict(append([]value.Value{"critical", e.Critical}, extensionDetails(argument.Name, e.Value)...)...))
		}
	}
	return all
}

// extensionDetails returns keys and values by turns.
func extensionDetails(name string, raw []byte) (details []value.Value) {
	decodes := func(target any) bool { _, err := asn1.Unmarshal(raw, target); return err == nil }
	var (
		constraints struct {
			CA      bool `asn1:"optional"`
			PathLen int  `asn1:"optional,default:-1"`
		}
		authority struct {
			ID []byte `asn1:"optional,tag:0"`
		}
		bits  asn1.BitString
		oids  []asn1.ObjectIdentifier
		id    []byte
		names []asn1.RawValue
		texts []string
	)
	switch {
	case name == "basicConstraints" && decodes(&constraints):
		if constraints.PathLen < 0 {
			return []value.Value{"ca", constraints.CA, "pathlen", nil}
		}
		return []value.Value{"ca", constraints.CA, "pathlen", constraints.PathLen}
	case name == "keyUsage" && decodes(&bits):
		for at, usage := range keyUsages {
			details = append(details, usage, bits.At(at) == 1)
		}
		return details
	case name == "subjectKeyIdentifier" && decodes(&id):
		return []value.Value{"value", colons(id)}
	case name == "authorityKeyIdentifier" && decodes(&authority):
		return []value.Value{"keyid", colons(authority.ID)}
	case name == "extendedKeyUsage" && decodes(&oids):
		for _, oid := range oids {
			texts = append(texts, nameOf(oid, purposes))
		}
	case strings.HasSuffix(name, "AltName") && decodes(&names):
		for _, one := range names {
			texts = append(texts, generalNameText(one))
		}
	default:
		return nil
	}
	return []value.Value{"value", value.Strings(texts)}
}

func generalNameText(name asn1.RawValue) string {
	if prefix := map[int]string{1: "mail:", 2: "DNS:", 6: "URI:"}[name.Tag]; prefix != "" {
		return prefix + string(name.Bytes)
	} else if name.Tag == 7 {
		return "IP:" + net.IP(name.Bytes).String()
	} else if name.Tag == 4 {
		return "dirName:" + nameText(name.Bytes)
	}
	return "other:" + colons(name.Bytes)
}

// certificateEntry has the keys of x509_v2, and the main ones of the classic module.
func certificateEntry(text string) (value.Value, error) {
	c, err := parseCertificate(text)
	if err != nil {
		return nil, err
	}
	key, err := publicKeyText(c.PublicKey)
	short, long := sha1.Sum(c.Raw), sha256.Sum256(c.Raw) //nolint:gosec // a fingerprint
	entry := describeKey(c.PublicKey)
	entry.Update(value.NewDict(
		"version", c.Version, "serial_number", colons(c.SerialNumber.Bytes()), "fingerprints", value.NewDict("sha1", colons(short[:]), "sha256", colons(long[:])),
		"subject", describeName(c.RawSubject), "subject_str", nameText(c.RawSubject), "issuer", describeName(c.RawIssuer), "issuer_str", nameText(c.RawIssuer),
		"not_before", timeText(c.NotBefore), "not_after", timeText(c.NotAfter), "public_key", key,
		"extensions", describeExtensions(c.Extensions), "signature_algorithm", algorithmName(c.SignatureAlgorithm),
		"SHA1 Finger Print", colons(short[:]), "SHA-256 Finger Print", colons(long[:]),
	))
	for _, classic := range []string{"Key Size", "Serial Number", "Subject", "Issuer", "Not Before", "Not After", "Public Key"} {
		entry.Set(classic, value.DeepCopy(entry.Get(strings.ReplaceAll(strings.ToLower(classic), " ", "_"))))
	}
	return entry, err
}

type readCertificateFunc struct {
	Certificate string `arg:"certificate,required"`
}

func (f *readCertificateFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	return load(env.Host.View(), "certificate", f.Certificate, certificateEntry)
}

type readRequestFunc struct {
	Request string `arg:"csr,required"`
}

func (f *readRequestFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	r, err := load(env.Host.View(), "csr", f.Request, parseRequest)
	if err != nil {
		return nil, err
	}
	id, err := keyID(r.PublicKey)
	entry := describeKey(r.PublicKey)
	entry.Update(value.NewDict("subject", describeName(r.RawSubject), "subject_str", nameText(r.RawSubject), "public_key_hash", colons(id), "extensions", describeExtensions(r.Extensions)))
	return entry, err
}

type readListFunc struct {
	List string `arg:"crl,required"`
}

func (f *readListFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	list, err := load(env.Host.View(), "crl", f.List, parseRevocationList)
	if err != nil {
		return nil, err
	}
	revoked := value.NewDict()
	for _, entry := range list.RevokedCertificateEntries {
		details := value.NewDict()
		if code := entry.ReasonCode; code > 0 && code < len(revocationReasons) {
			details.Set("CRLReason", value.NewDict("critical", false, "value", revocationReasons[code]))
		}
		revoked.Set(fmt.Sprintf("%X", entry.SerialNumber.Bytes()), value.NewDict("revocation_date", timeText(entry.RevocationTime), "extensions", details))
	}
	return value.NewDict("issuer", describeName(list.RawIssuer), "last_update", timeText(list.ThisUpdate), "next_update", timeText(list.NextUpdate),
		"revoked_certificates", revoked, "extensions", describeExtensions(list.Extensions), "signature_algorithm", algorithmName(list.SignatureAlgorithm)), nil
}

type expiryFunc struct {
	Certificate string `arg:"certificate,required"`
	Days        int    `arg:"days"`
	key         string // under which a mapping has the answer; without it the answer stands alone
}

func (f *expiryFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	cert, err := load(env.Host.View(), "certificate", f.Certificate, parseCertificate)
	if err != nil {
		return nil, err
	}
	ends := !cert.NotAfter.After(time.Now().AddDate(0, 0, f.Days))
	if f.key == "" {
		return ends, nil
	}
	answer := value.NewDict(f.key, ends, "cn", cert.Subject.CommonName)
	if isPath(f.Certificate) {
		answer.Set("path", f.Certificate)
	}
	if f.key == "will_expire" {
		answer.Set("check_days", f.Days)
	}
	return answer, nil
}
