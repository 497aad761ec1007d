package x509

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

func parseRevocationList(text string) (*x509.RevocationList, error) {
	list, err := x509.ParseRevocationList(blockOf(text, "X509 CRL").Bytes)
	if err != nil {
		return nil, fmt.Errorf("it is no revocation list (%w)", err)
	}
	return list, nil
}

// decodeAll fills a struct from a mapping, or a list of mappings, which must have no other key.
func decodeAll(target any, v value.Value) error {
	for _, part := range arguments.OneOrMany(v) {
		given, ok := part.(*value.Dict)
		if !ok {
			return errors.New("want a mapping")
		}
		unknown, err := arguments.Decode(target, given)
		for key := range unknown.All() {
			err = fmt.Errorf("%s is not supported", value.Str(key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// revocationReasons is by code.
var revocationReasons = strings.Fields(`unspecified keyCompromise cACompromise affiliationChanged superseded cessationOfOperation certificateHold
	- removeFromCRL privilegeWithdrawn aACompromise`)

type revocation struct {
	Certificate string       `arg:"certificate"`
	Serial      serialNumber `arg:"serial_number"`
	NotAfter    moment       `arg:"not_after"`
	Date        moment       `arg:"revocation_date"`
	Reason      string       `arg:"reason,CRLReason"`
	Extensions  *value.Dict  `arg:"extensions"`
}

func readRevocation(view host.View, v value.Value) (r revocation, err error) {
	if labelled, ok := v.(*value.Dict); ok && labelled.Len() == 1 { // the classic module puts each under a label
		if _, isList := value.AsSequence(labelled.Values()[0]); isList {
			v = labelled.Values()[0]
		}
	}
	if err = decodeAll(&r, v); err == nil && r.Extensions != nil {
		err = decodeAll(&r, r.Extensions)
	}
	if err == nil && r.Certificate != "" {
		var cert *x509.Certificate
		if cert, err = load(view, "certificate", r.Certificate, parseCertificate); err == nil {
			r.Serial.Int, r.NotAfter.Time = cert.SerialNumber, cert.NotAfter
		}
	}
	if err == nil && r.Serial.Int == nil {
		err = errors.New("each entry needs certificate or serial_number")
	}
	return r, err
}

type revocationList struct {
	output
	signer
	Revoked        value.Value `arg:"revoked" doc:"A list of mappings of certificate or serial_number, and not_after, revocation_date and reason."`
	IncludeExpired bool        `arg:"include_expired" doc:"Also list certificates that have expired."`
	DaysValid      int         `arg:"days_valid" doc:"The days until its next update."`
	DaysRemaining  *int        `arg:"days_remaining" doc:"Renew it with fewer days left. By default 30, or a third of a life that is no longer."`
	Extensions     value.Value `arg:"extensions" doc:"A mapping with cRLNumber, which is auto or a number. The list always has that and authorityKeyIdentifier."`
}

// entries keeps the date at which the current list has revoked a certificate, unless the state gives one.
func (l *revocationList) entries(view host.View, current *x509.RevocationList) (entries []x509.RevocationListEntry, same bool, err error) {
	known := map[string]x509.RevocationListEntry{}
	for _, entry := range current.RevokedCertificateEntries {
		known[entry.SerialNumber.String()] = entry
	}
	same = true
	for _, given := range arguments.OneOrMany(l.Revoked) {
		r, err := readRevocation(view, given)
		code := slices.IndexFunc(revocationReasons, func(name string) bool { return strings.EqualFold(name, cmp.Or(r.Reason, "unspecified")) })
		if err == nil && (code < 0 || r.Reason == "-") {
			err = fmt.Errorf("%q is not a reason, such as keyCompromise", r.Reason)
		}
		if err != nil {
			return nil, false, &arguments.Error{Name: "revoked", Err: err}
		} else if !l.IncludeExpired && !r.NotAfter.IsZero() && time.Now().After(r.NotAfter.Time) {
			continue
		}
		old, listed := known[r.Serial.String()]
		entry := x509.RevocationListEntry{SerialNumber: r.Serial.Int, RevocationTime: cmp.Or(r.Date.Time, old.RevocationTime, time.Now()), ReasonCode: code}
		entries, same = append(entries, entry), same && listed && old.RevocationTime.Equal(entry.RevocationTime) && old.ReasonCode == code
	}
	return entries, same && len(entries) == len(current.RevokedCertificateEntries), nil
}

// number returns the one that the state fixes, or nil.
func (l *revocationList) number() (*big.Int, error) {
	var given struct {
		Number string `arg:"cRLNumber"`
		KeyID  string `arg:"authorityKeyIdentifier"`
	}
	err := decodeAll(&given, l.Extensions)
	number, isNumber := new(big.Int).SetString(given.Number, 10)
	switch {
	case err != nil:
	case !isNumber && given.Number != "" && given.Number != "auto":
		err = errors.New("cRLNumber: want auto or a number")
	case strings.Contains(given.KeyID, "issuer:always"):
		err = errors.New("authorityKeyIdentifier: a list has only keyid")
	default:
		return number, nil
	}
	return nil, &arguments.Error{Name: "extensions", Err: err}
}

func (l *revocationList) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if l.SigningCert == "" {
		return state.Plan{}, arguments.Invalid("signing_cert", "this argument is required")
	}
	return l.plan(ctx, env, "revocation list", func(old string, _ *files.Spec) (string, []string, error) {
		if blockOf(old, "PRIVATE KEY").Type != "" {
			return "", nil, arguments.Invalid("name", "the file holds a private key, which would be lost")
		}
		return l.produce(env, old)
	})
}

func (l *revocationList) produce(env *state.Env, old string) (string, []string, error) {
	left, marginErr := margin(env, l.DaysRemaining, 30, l.DaysValid)
	fixed, numberErr := l.number()
	key, issuer, algorithm, err := l.load(env.Host.View)
	if err = cmp.Or(marginErr, numberErr, err); err != nil {
		return "", nil, err
	}
	current, unreadable := parseRevocationList(old)
	current = cmp.Or(current, &x509.RevocationList{})
	entries, same, err := l.entries(env.Host.View, current)
	if err != nil {
		return "", nil, err
	}
	last, reasons := cmp.Or(current.Number, new(big.Int)), []string{"content"}
	if unreadable == nil {
		if reasons = failing(
			check{"entries", same},
			check{"issuer", sameName(current.RawIssuer, issuer.RawSubject) && issuer.CheckSignature(current.SignatureAlgorithm, current.RawTBSRevocationList, current.Signature) == nil},
			check{"digest", current.SignatureAlgorithm == algorithm},
			check{"number", cmp.Or(fixed, last).Cmp(last) == 0},
			check{"expiry", time.Until(current.NextUpdate) > left},
		); reasons == nil {
			return keep(old, l.encode("X509 CRL", current.Raw))
		}
	}
	// The library wants both of these, and a CA may lack them.
	issuer.KeyUsage = cmp.Or(issuer.KeyUsage, x509.KeyUsageCRLSign)
	if issuer.SubjectKeyId, err = issuerKeyID(issuer); err != nil {
		return "", nil, err
	}
	now := time.Now()
	raw, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		SignatureAlgorithm: algorithm, RevokedCertificateEntries: entries, Number: cmp.Or(fixed, new(big.Int).Add(last, big.NewInt(1))),
		ThisUpdate: now, NextUpdate: now.Add(time.Duration(l.DaysValid) * day),
	}, issuer, key)
	return l.encode("X509 CRL", raw), reasons, err
}
