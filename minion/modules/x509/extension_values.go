package x509

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// This file encodes the values of extensions, as RFC 5280 defines them.

// der encodes what cannot fail to: numbers, bytes, checked identifiers and raw values.
func der(v any) []byte {
	data, _ := asn1.Marshal(v)
	return data
}

func sequence(parts ...[]byte) []byte {
	return der(asn1.RawValue{Tag: asn1.TagSequence, IsCompound: true, Bytes: bytes.Join(parts, nil)})
}

func tagged(tag int, data []byte) []byte {
	return der(asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, Bytes: data})
}

func taggedGroup(tag int, parts ...[]byte) []byte {
	return der(asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: true, Bytes: bytes.Join(parts, nil)})
}

// sequenceOf encodes each item.
func sequenceOf(items []item, encode func(item) ([]byte, error)) ([]byte, error) {
	parts := make([][]byte, len(items))
	for i, one := range items {
		var err error
		if parts[i], err = encode(one); err != nil {
			return nil, err
		}
	}
	return sequence(parts...), nil
}

func notUnderstood(one item) error { return fmt.Errorf("%q is not understood", one.text) }

func count(one item, text string) (int, error) {
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, notUnderstood(one)
	}
	return int(number), nil
}

func basicConstraints(items []item, _ parties) (data []byte, err error) {
	constraints := struct {
		CA      bool `asn1:"optional"`
		PathLen int  `asn1:"optional,default:-1"`
	}{PathLen: -1}
	for _, one := range items {
		switch text := strings.ToLower(one.key + ":" + one.value); {
		case text == "ca:true", text == "ca:false", text == "pathlen:none":
			constraints.CA = constraints.CA || text == "ca:true"
		case strings.HasPrefix(text, "pathlen:"):
			constraints.PathLen, err = count(one, one.value)
		default:
			err = notUnderstood(one)
		}
		if err != nil {
			return nil, err
		}
	}
	if !constraints.CA && constraints.PathLen >= 0 {
		return nil, errors.New("only a CA has a pathlen")
	}
	return asn1.Marshal(constraints)
}

var keyUsages = strings.Fields("digitalSignature nonRepudiation keyEncipherment dataEncipherment keyAgreement keyCertSign cRLSign encipherOnly decipherOnly")

func bitsOf(names []string) func([]item, parties) ([]byte, error) {
	return func(items []item, _ parties) ([]byte, error) {
		bits := asn1.BitString{Bytes: make([]byte, 2)}
		for _, one := range items {
			if one.data == false {
				continue
			}
			for word := range strings.FieldsSeq(one.key) {
				at := slices.Index(names, word)
				if at < 0 {
					return nil, fmt.Errorf("%q is none of %s", word, strings.Join(names, ", "))
				}
				bits.Bytes[at/8] |= 0x80 >> (at % 8)
				bits.BitLength = max(bits.BitLength, at+1)
			}
		}
		bits.Bytes = bits.Bytes[:(bits.BitLength+7)/8]
		return asn1.Marshal(bits)
	}
}

var purposes = map[string]string{
	"serverAuth": "1.3.6.1.5.5.7.3.1", "clientAuth": "1.3.6.1.5.5.7.3.2", "codeSigning": "1.3.6.1.5.5.7.3.3", "emailProtection": "1.3.6.1.5.5.7.3.4",
	"timeStamping": "1.3.6.1.5.5.7.3.8", "OCSPSigning": "1.3.6.1.5.5.7.3.9", "ipsecIKE": "1.3.6.1.5.5.7.3.17", "pkInitKDC": "1.3.6.1.5.2.3.5",
	"msSmartcardLogin": "1.3.6.1.4.1.311.20.2.2", "msCodeInd": "1.3.6.1.4.1.311.2.1.21", "msCodeCom": "1.3.6.1.4.1.311.2.1.22",
	"msCTLSign": "1.3.6.1.4.1.311.10.3.1", "msEFS": "1.3.6.1.4.1.311.10.3.4",
}

func encodeOID(name string, known map[string]string) ([]byte, error) {
	oid, err := oidOf(name, known)
	return der(oid), err
}

func extendedKeyUsage(items []item, _ parties) ([]byte, error) {
	return sequenceOf(items, func(one item) ([]byte, error) { return encodeOID(one.text, purposes) })
}

func subjectKeyID(items []item, p parties) ([]byte, error) {
	id, err := hex.DecodeString(strings.ReplaceAll(items[0].text, ":", ""))
	if items[0].text == "hash" {
		id, err = keyID(p.subject)
	}
	if err != nil || len(items) > 1 {
		return nil, errors.New("want hash, or hexadecimal digits")
	}
	return der(id), nil
}

func integerBytes(number *big.Int) []byte {
	var raw asn1.RawValue
	_, _ = asn1.Unmarshal(der(number), &raw) // it has just been encoded
	return raw.Bytes
}

func authorityKeyID(items []item, p parties) ([]byte, error) {
	if p.issuer == nil {
		return nil, errors.New("a request has no issuer")
	}
	given := map[string]string{}
	for _, one := range items {
		if one.key != "keyid" && one.key != "issuer" {
			return nil, notUnderstood(one)
		}
		given[one.key] = one.text
	}
	var parts [][]byte
	id, err := issuerKeyID(p.issuer)
	if given["keyid"] != "" {
		parts = append(parts, tagged(0, id))
	}
	if given["issuer"] == "issuer:always" || given["keyid"] == "" {
		parts = append(parts, taggedGroup(1, taggedGroup(4, p.issuer.RawIssuer)), tagged(2, integerBytes(p.issuer.SerialNumber)))
	}
	return sequence(parts...), err
}

func generalName(one item) ([]byte, error) {
	kind := strings.ToLower(one.key)
	if tag := map[string]int{"email": 1, "dns": 2, "uri": 6}[kind]; tag != 0 {
		if one.value == "" || strings.ContainsFunc(one.value, func(r rune) bool { return r > unicode.MaxASCII || r <= ' ' }) {
			return nil, fmt.Errorf("%q must be one name, in ASCII", one.text)
		}
		return tagged(tag, []byte(one.value)), nil
	}
	switch kind {
	case "ip", "ip address":
		if address, err := netip.ParseAddr(one.value); err == nil {
			return tagged(7, address.AsSlice()), nil
		} else if _, network, err := net.ParseCIDR(one.value); err == nil {
			return tagged(7, slices.Concat([]byte(network.IP), []byte(network.Mask))), nil
		}
	case "rid":
		if oid, err := oidOf(one.value, nil); err == nil {
			return asn1.MarshalWithParams(oid, "tag:8")
		}
	case "dirname":
		if one.data == nil {
			one.data = one.value
		}
		name, err := encodeName(one.data)
		return taggedGroup(4, name), err
	}
	return nil, fmt.Errorf("%q is not a name such as DNS:example.com or IP:10.0.0.1", one.text)
}

const oidSubjectAltName = "2.5.29.17"

func altNames(items []item, p parties) ([]byte, error) {
	return sequenceOf(items, func(one item) ([]byte, error) {
		if one.text != "issuer:copy" || p.issuer == nil {
			return generalName(one)
		}
		at := slices.IndexFunc(p.issuer.Extensions, func(e pkix.Extension) bool { return e.Id.String() == oidSubjectAltName })
		if at < 0 {
			return nil, errors.New("the issuer has no subjectAltName to copy")
		}
		var raw asn1.RawValue
		_, err := asn1.Unmarshal(p.issuer.Extensions[at].Value, &raw)
		return raw.Bytes, err
	})
}

// qualified splits an item such as OCSP;URI:http://a, or its form in a mapping, where the value may be a list.
func qualified(one item) (qualifier string, names []item) {
	if one.data == nil {
		qualifier, name, _ := strings.Cut(one.text, ";")
		return strings.TrimSpace(qualifier), []item{itemOf(name)}
	}
	for _, name := range arguments.OneOrMany(one.data) {
		names = append(names, itemOf(value.Str(name)))
	}
	return one.key, names
}

// eachQualified encodes each name of the items, and hands it on with its qualifier.
func eachQualified(items []item, take func(qualifier string, name []byte) error) error {
	for _, one := range items {
		qualifier, names := qualified(one)
		for _, name := range names {
			encoded, err := generalName(name)
			if err == nil {
				err = take(qualifier, encoded)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func infoAccess(items []item, _ parties) ([]byte, error) {
	var parts [][]byte
	err := eachQualified(items, func(method string, name []byte) error {
		oid, err := encodeOID(method, map[string]string{"OCSP": "1.3.6.1.5.5.7.48.1", "caIssuers": "1.3.6.1.5.5.7.48.2"})
		parts = append(parts, sequence(oid, name))
		return err
	})
	return sequence(parts...), err
}

func nameConstraints(items []item, _ parties) ([]byte, error) {
	var trees [2][][]byte
	err := eachQualified(items, func(scope string, name []byte) error {
		at := slices.Index([]string{"permitted", "excluded"}, scope)
		if at < 0 {
			return fmt.Errorf("want permitted or excluded, got %q", scope)
		}
		trees[at] = append(trees[at], sequence(name))
		return nil
	})
	var parts [][]byte
	for tag, tree := range trees {
		if tree != nil {
			parts = append(parts, taggedGroup(tag, tree...))
		}
	}
	return sequence(parts...), err
}

func distributionPoints(items []item, _ parties) ([]byte, error) {
	return sequenceOf(items, func(one item) ([]byte, error) {
		if one.data == nil {
			one = item{key: "fullname", data: one.text}
		} else if one.key != "fullname" {
			return nil, fmt.Errorf("%s is not supported; give only fullname", one.key)
		}
		var names [][]byte
		err := eachQualified([]item{one}, func(_ string, name []byte) error { names = append(names, name); return nil })
		return sequence(taggedGroup(0, taggedGroup(0, names...))), err
	})
}

func policies(items []item, _ parties) ([]byte, error) {
	return sequenceOf(items, func(one item) ([]byte, error) {
		oid, err := encodeOID(one.key, nil)
		urls, notTexts := arguments.Scalars(one.data)
		if notTexts != nil {
			return nil, errors.New("a user notice is not supported; give only URLs")
		} else if len(urls) == 0 {
			return sequence(oid), err
		}
		qualifiers := make([][]byte, len(urls))
		for i, url := range urls {
			qualifiers[i] = sequence(der(asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 2, 1}), der(asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(url)}))
		}
		return sequence(oid, sequence(qualifiers...)), err
	})
}

func policyConstraints(items []item, _ parties) ([]byte, error) {
	var parts [2][]byte
	for _, one := range items {
		tag := slices.Index([]string{"requireExplicitPolicy", "inhibitPolicyMapping"}, one.key)
		number, err := count(one, one.value)
		if tag < 0 || err != nil {
			return nil, notUnderstood(one)
		}
		parts[tag] = tagged(tag, integerBytes(big.NewInt(int64(number))))
	}
	return sequence(parts[:]...), nil
}

func inhibitAnyPolicy(items []item, _ parties) ([]byte, error) {
	number, err := count(items[0], strings.TrimPrefix(items[0].text, "value:"))
	return der(number), err
}

func tlsFeatures(items []item, _ parties) ([]byte, error) {
	return sequenceOf(items, func(one item) ([]byte, error) {
		if number := map[string]int{"status_request": 5, "status_request_v2": 17}[one.text]; number != 0 {
			return der(number), nil
		}
		return nil, notUnderstood(one)
	})
}
