package x509

import (
	"bytes"
	"crypto"
	"crypto/sha1" //nolint:gosec // RFC 5280 names keys by it
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// extensions is the arguments for them. Each is a text as in OpenSSL's settings, a list or a mapping.
type extensions struct {
	BasicConstraints  value.Value `arg:"basicConstraints,X509v3 Basic Constraints" doc:"Such as critical, CA:true, pathlen:0."`
	KeyUsage          value.Value `arg:"keyUsage,X509v3 Key Usage" doc:"Such as critical, cRLSign, keyCertSign."`
	ExtendedKeyUsage  value.Value `arg:"extendedKeyUsage,X509v3 Extended Key Usage" doc:"Such as serverAuth, clientAuth."`
	SubjectKeyID      value.Value `arg:"subjectKeyIdentifier,X509v3 Subject Key Identifier" doc:"hash, or hexadecimal digits."`
	AuthorityKeyID    value.Value `arg:"authorityKeyIdentifier,X509v3 Authority Key Identifier" doc:"Such as keyid,issuer:always."`
	IssuerAltName     value.Value `arg:"issuerAltName,issuserAltName,X509v3 Issuer Alternative Name" doc:"Names as in subjectAltName, or issuer:copy."`
	InfoAccess        value.Value `arg:"authorityInfoAccess,Authority Information Access" doc:"Such as OCSP;URI:http://ocsp.example.com."`
	SubjectAltName    value.Value `arg:"subjectAltName,X509v3 Subject Alternative Name" doc:"Such as DNS:example.com, IP:10.0.0.1; also email, URI, RID and dirName."`
	CRLPoints         value.Value `arg:"crlDistributionPoints,X509v3 CRL Distribution Points" doc:"Such as URI:http://example.com/ca.crl."`
	Policies          value.Value `arg:"certificatePolicies,X509v3 Certificate Policies" doc:"Object identifiers, or a mapping from them to URLs."`
	PolicyConstraints value.Value `arg:"policyConstraints,X509v3 Policy Constraints" doc:"Such as requireExplicitPolicy:3."`
	InhibitAnyPolicy  value.Value `arg:"inhibitAnyPolicy,X509v3 Inhibit Any Policy" doc:"A number."`
	NameConstraints   value.Value `arg:"nameConstraints,X509v3 Name Constraints" doc:"Such as critical, permitted;DNS:example.com."`
	NoCheck           value.Value `arg:"noCheck,OCSP No Check" doc:"Any value marks an OCSP responder that needs no check."`
	TLSFeature        value.Value `arg:"tlsfeature,TLS Feature" doc:"status_request or status_request_v2."`
	Comment           value.Value `arg:"nsComment,Netscape Comment" doc:"A comment."`
	CertType          value.Value `arg:"nsCertType,Netscape Certificate Type" doc:"Such as client, server."`
}

// parties is what some extensions are made from.
type parties struct {
	subject crypto.PublicKey
	issuer  *x509.Certificate // nil in a request
}

type extensionType struct {
	oid    string
	encode func(items []item, p parties) ([]byte, error)
}

var extensionTypes = map[string]extensionType{
	"basicConstraints": {"2.5.29.19", basicConstraints}, "keyUsage": {"2.5.29.15", bitsOf(keyUsages)}, "extendedKeyUsage": {"2.5.29.37", extendedKeyUsage},
	"subjectKeyIdentifier": {"2.5.29.14", subjectKeyID}, "authorityKeyIdentifier": {"2.5.29.35", authorityKeyID},
	"issuerAltName": {"2.5.29.18", altNames}, "subjectAltName": {oidSubjectAltName, altNames},
	"authorityInfoAccess": {"1.3.6.1.5.5.7.1.1", infoAccess}, "crlDistributionPoints": {"2.5.29.31", distributionPoints},
	"certificatePolicies": {"2.5.29.32", policies}, "policyConstraints": {"2.5.29.36", policyConstraints}, "inhibitAnyPolicy": {"2.5.29.54", inhibitAnyPolicy},
	"nameConstraints": {"2.5.29.30", nameConstraints}, "tlsfeature": {"1.3.6.1.5.5.7.1.24", tlsFeatures},
	"noCheck":    {"1.3.6.1.5.5.7.48.1.5", func([]item, parties) ([]byte, error) { return asn1.NullBytes, nil }},
	"nsComment":  {"2.16.840.1.113730.1.13", func(items []item, _ parties) ([]byte, error) { return asn1.MarshalWithParams(items[0].text, "ia5") }},
	"nsCertType": {"2.16.840.1.113730.1.1", bitsOf(strings.Fields("client server email objsign reserved sslCA emailCA objCA"))},
}

// item is one entry of an extension, such as DNS:example.com.
type item struct {
	text       string      // all of it
	key, value string      // the two sides of its first colon
	data       value.Value // the value, if a mapping gave it
}

func itemOf(text string) item {
	key, rest, _ := strings.Cut(text, ":")
	return item{text: strings.TrimSpace(text), key: strings.TrimSpace(key), value: strings.TrimSpace(rest)}
}

func itemsOf(v value.Value) (items []item, critical bool) {
	if text, isText := value.AsString(v); isText {
		text, critical = strings.CutPrefix(strings.TrimSpace(text), "critical")
		v = value.Strings(strings.Split(text, ","))
	}
	for _, entry := range arguments.OneOrMany(v) {
		pairs, isMapping := entry.(*value.Dict)
		if one := itemOf(value.Str(entry)); !isMapping && one.text == "critical" {
			critical = true
		} else if !isMapping && one.text != "" {
			items = append(items, one)
		}
		for key, data := range pairs.All() {
			if key == "critical" {
				critical = value.Truth(data)
			} else {
				items = append(items, item{value.Str(key) + ":" + value.Str(data), value.Str(key), value.Str(data), data})
			}
		}
	}
	return items, critical
}

func (e *extensions) encode(p parties) (list []pkix.Extension, err error) {
	for _, argument := range arguments.Of(e) {
		given, kind := argument.Default(e), extensionTypes[argument.Name]
		if given == nil {
			continue
		}
		items, critical := itemsOf(given)
		if argument.Name == "nsComment" || argument.Name == "noCheck" {
			items = []item{{text: value.Str(given)}}
		}
		extension := pkix.Extension{Critical: critical}
		if extension.Id, err = oidOf(kind.oid, nil); len(items) == 0 {
			err = errors.New("it is empty")
		} else if err == nil {
			extension.Value, err = kind.encode(items, p)
		}
		if err != nil {
			return nil, &arguments.Error{Name: argument.Name, Err: err}
		}
		list = append(list, extension)
	}
	return list, nil
}

func findExtension(list []pkix.Extension, name string) *pkix.Extension {
	if at := slices.IndexFunc(list, func(e pkix.Extension) bool { return e.Id.String() == extensionTypes[name].oid }); at >= 0 {
		return &list[at]
	}
	return nil
}

// differingExtensions names those that are not the same in two lists.
func differingExtensions(has, wanted []pkix.Extension) (names []string) {
	for _, argument := range arguments.Of(&extensions{}) {
		a, b := findExtension(has, argument.Name), findExtension(wanted, argument.Name)
		if (a == nil) != (b == nil) || a != nil && (a.Critical != b.Critical || !bytes.Equal(a.Value, b.Value)) {
			names = append(names, argument.Name)
		}
	}
	return names
}

func keyID(key crypto.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	_, err = asn1.Unmarshal(der, &info)
	sum := sha1.Sum(info.Key.Bytes) //nolint:gosec // it only names the key
	return sum[:], err
}

func issuerKeyID(issuer *x509.Certificate) ([]byte, error) {
	if issuer.SubjectKeyId != nil {
		return issuer.SubjectKeyId, nil
	}
	return keyID(issuer.PublicKey)
}
