package mysql

import (
	"errors"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// requirement is what an account demands of TLS, as mysql.user has it. The zero value demands nothing.
type requirement struct{ kind, cipher, issuer, subject string }

// UnmarshalValue implements arguments.Unmarshaler. Of SSL, X509 and the three texts, each includes those before it.
func (r *requirement) UnmarshalValue(v value.Value) error {
	if !value.Truth(v) {
		return nil
	}
	wrong := errors.New("want a list of mappings, with the keys SSL, X509, CIPHER, ISSUER and SUBJECT")
	texts, flags := map[string]*string{"CIPHER": &r.cipher, "ISSUER": &r.issuer, "SUBJECT": &r.subject}, map[string]bool{}
	for _, item := range arguments.OneOrMany(v) {
		options, isMapping := item.(*value.Dict)
		if !isMapping {
			return wrong
		}
		for key, given := range options.All() {
			var err error
			switch name := strings.ToUpper(strings.TrimSpace(value.Str(key))); {
			case texts[name] != nil:
				*texts[name], err = arguments.Scalar(given)
			case name == "SSL" || name == "X509":
				flags[name], err = arguments.Boolean(given)
			default:
				err = wrong
			}
			if err != nil {
				return err
			}
		}
	}
	switch {
	case flags["X509"] && r.cipher != "" && r.issuer+r.subject == "":
		return errors.New("the server cannot require both X509 and a CIPHER; add an ISSUER or a SUBJECT")
	case r.cipher+r.issuer+r.subject != "":
		r.kind = "SPECIFIED"
	case flags["X509"]:
		r.kind = "X509"
	case flags["SSL"]:
		r.kind = "ANY"
	}
	return nil
}

func (r *requirement) clause() string {
	var parts []string
	for _, part := range [][2]string{{"CIPHER", r.cipher}, {"ISSUER", r.issuer}, {"SUBJECT", r.subject}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+literal(part[1]))
		}
	}
	return " REQUIRE " + map[string]string{"ANY": "SSL", "X509": "X509", "SPECIFIED": strings.Join(parts, " AND ")}[r.kind]
}
