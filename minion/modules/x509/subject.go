package x509

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// subject is the arguments for a distinguished name.
type subject struct {
	Subject      value.Value `arg:"subject" doc:"The whole name: a text as in RFC 4514, a list of its parts, or a mapping. It wins over CN and the like."`
	Country      string      `arg:"C,countryName" doc:"The country, in two letters."`
	Province     string      `arg:"ST,stateOrProvinceName,SP" doc:"The state or province."`
	Locality     string      `arg:"L,localityName" doc:"The town."`
	Street       string      `arg:"STREET" doc:"The street."`
	Organization string      `arg:"O,organizationName" doc:"The organization."`
	Unit         string      `arg:"OU,organizationUnitName,organizationalUnitName" doc:"Its unit."`
	CommonName   string      `arg:"CN,commonName" doc:"The common name."`
	Mail         string      `arg:"MAIL,Email,emailAddress" doc:"An e-mail address."`
	Surname      string      `arg:"SN,surname" doc:"A surname."`
	GivenName    string      `arg:"GN,givenName" doc:"A given name."`
	UserID       string      `arg:"UID" doc:"A user's ID."`
	Serial       string      `arg:"SERIALNUMBER,serialNumber" doc:"A serial number within the name."`
}

var attributeIDs = map[string]string{
	"C": "2.5.4.6", "ST": "2.5.4.8", "L": "2.5.4.7", "STREET": "2.5.4.9", "O": "2.5.4.10", "OU": "2.5.4.11", "CN": "2.5.4.3", "MAIL": "1.2.840.113549.1.9.1",
	"SN": "2.5.4.4", "GN": "2.5.4.42", "UID": "0.9.2342.19200300.100.1.1", "SERIALNUMBER": "2.5.4.5", "DC": "0.9.2342.19200300.100.1.25",
}

// oidOf takes one of the known names, or numbers with dots.
func oidOf(name string, known map[string]string) (oid asn1.ObjectIdentifier, err error) {
	dotted := name
	if known[name] != "" {
		dotted = known[name]
	}
	for part := range strings.SplitSeq(dotted, ".") {
		number, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%q is neither a known name nor an object identifier", name)
		}
		oid = append(oid, int(number))
	}
	_, err = asn1.Marshal(oid)
	return oid, err
}

func nameOf(oid asn1.ObjectIdentifier, known map[string]string) string {
	for name, dotted := range known {
		if dotted == oid.String() {
			return name
		}
	}
	return oid.String()
}

func attribute(name, text string) (pkix.AttributeTypeAndValue, error) {
	oid, err := oidOf(name, attributeIDs)
	tag := asn1.TagUTF8String
	switch nameOf(oid, attributeIDs) {
	case "C":
		if tag = asn1.TagPrintableString; len(text) != 2 {
			err = errors.New("a country has two letters; write 'NO' in quotes")
		}
	case "SERIALNUMBER":
		tag = asn1.TagPrintableString
	case "MAIL", "DC":
		tag = asn1.TagIA5String
	}
	return pkix.AttributeTypeAndValue{Type: oid, Value: asn1.RawValue{Tag: tag, Bytes: []byte(text)}}, err
}

// encode returns the name in DER, or nil if no argument gives any of it.
func (s *subject) encode() ([]byte, error) {
	if s.Subject != nil {
		der, err := encodeName(s.Subject)
		if err != nil {
			return nil, &arguments.Error{Name: "subject", Err: err}
		}
		return der, nil
	}
	var name pkix.RDNSequence
	for _, argument := range arguments.Of(s)[1:] {
		if text := value.Str(argument.Default(s)); text != "" {
			part, err := attribute(argument.Name, text)
			if err != nil {
				return nil, &arguments.Error{Name: argument.Name, Err: err}
			}
			name = append(name, pkix.RelativeDistinguishedNameSET{part})
		}
	}
	if name == nil {
		return nil, nil
	}
	return asn1.Marshal(name)
}

var (
	nameParts      = regexp.MustCompile(`(?:\\.|[^,\\])+`)
	nameAttributes = regexp.MustCompile(`(?:\\.|[^+\\])+`)
	nameEscape     = regexp.MustCompile(`\\(?:[0-9A-Fa-f]{2}|.)`)
)

func encodeName(v value.Value) ([]byte, error) {
	if given, ok := v.(*value.Dict); ok {
		var s subject
		unknown, err := arguments.Decode(&s, given)
		for key := range unknown.All() {
			err = fmt.Errorf("a name has no part %s", value.Str(key))
		}
		if err != nil {
			return nil, err
		}
		return s.encode()
	}
	parts, err := arguments.Scalars(v)
	if _, isList := value.AsSequence(v); err == nil && !isList {
		parts = nameParts.FindAllString(parts[0], -1)
		slices.Reverse(parts) // RFC 4514 begins with the last part
	}
	var name pkix.RDNSequence
	for _, part := range parts {
		var set pkix.RelativeDistinguishedNameSET
		for _, pair := range nameAttributes.FindAllString(part, -1) {
			key, text, found := strings.Cut(pair, "=")
			one, fault := attribute(strings.TrimSpace(key), nameEscape.ReplaceAllStringFunc(text, unescape))
			if !found || fault != nil {
				return nil, errors.Join(fmt.Errorf("%q is not a part such as CN=name", pair), fault)
			}
			set = append(set, one)
		}
		name = append(name, set)
	}
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(name)
}

func unescape(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 16, 8); err == nil && len(escape) == 3 {
		return string([]byte{byte(code)})
	}
	return escape[1:]
}

func attributesOf(der []byte) (all []pkix.AttributeTypeAndValue) {
	var name pkix.RDNSequence
	_, _ = asn1.Unmarshal(der, &name) // a name that cannot be read has no parts
	for _, set := range name {
		all = append(all, set...)
	}
	return all
}

// sameName passes over the order and the string types, in which Salt's two modules differ.
func sameName(a, b []byte) bool {
	texts := func(der []byte) (list []string) {
		for _, one := range attributesOf(der) {
			list = append(list, fmt.Sprint(one.Type, "=", one.Value))
		}
		slices.Sort(list)
		return list
	}
	return slices.Equal(texts(a), texts(b))
}
