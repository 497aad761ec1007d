package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

const day = 24 * time.Hour

func parseCertificate(text string) (*x509.Certificate, error) {
	cert, err := x509.ParseCertificate(blockOf(text, "CERTIFICATE").Bytes)
	if err != nil {
		return nil, fmt.Errorf("it is no certificate (%w)", err)
	}
	return cert, nil
}

// caServer is an argument that is always refused.
type caServer struct{}

func (*caServer) UnmarshalValue(value.Value) error {
	return diag.Errorf(diag.UnsupportedArgument, "ca_server", "a node cannot ask another node to sign; use pki.certificate, which the masters sign")
}

// moment is a time in UTC, as Salt writes it.
type moment struct{ time.Time }

func (m *moment) UnmarshalValue(v value.Value) (err error) {
	if m.Time, err = time.Parse(time.DateTime, value.Str(v)); err != nil {
		return errors.New("want a time in UTC, such as '2030-01-31 12:00:00'")
	}
	return nil
}

// serialNumber is a number, or a text of hexadecimal digits.
type serialNumber struct{ *big.Int }

func (s *serialNumber) UnmarshalValue(v value.Value) error {
	base := 10
	if _, isText := value.AsString(v); isText {
		base = 16
	}
	number, ok := new(big.Int).SetString(strings.ReplaceAll(value.Str(v), ":", ""), base)
	if s.Int = number; !ok || number.Sign() <= 0 {
		return errors.New("want a number above 0, or hexadecimal digits")
	}
	return nil
}

// signer is the arguments for who signs.
type signer struct {
	SigningKey        string `arg:"signing_private_key" doc:"The key that signs, as a path or a PEM text."`
	SigningPassphrase string `arg:"signing_private_key_passphrase" doc:"Its passphrase."`
	SigningCert       string `arg:"signing_cert" doc:"The certificate of that key. Without it, a certificate signs itself."`
	Digest            string `arg:"digest,algorithm" doc:"sha256, which is the default, sha384 or sha512."`
}

// load returns no issuer without signing_cert.
func (s *signer) load(view host.View) (key crypto.Signer, issuer *x509.Certificate, algorithm x509.SignatureAlgorithm, err error) {
	if s.SigningKey == "" {
		return nil, nil, 0, arguments.Invalid("signing_private_key", "this argument is required")
	}
	if key, err = loadKey(view, "signing_private_key", s.SigningKey, s.SigningPassphrase); err != nil {
		return nil, nil, 0, err
	}
	if algorithm, err = signatureAlgorithm(key, s.Digest); err != nil || s.SigningCert == "" {
		return key, nil, algorithm, err
	}
	if issuer, err = load(view, "signing_cert", s.SigningCert, parseCertificate); err == nil && !sameKey(key.Public(), issuer.PublicKey) {
		err = arguments.Invalid("signing_private_key", "it is not the key of signing_cert")
	}
	return key, issuer, algorithm, err
}

// margin returns how long before its end something is renewed. The usual margin shrinks for a short life, which would
// otherwise be renewed on every run.
func margin(env *state.Env, given *int, usual, life int) (time.Duration, error) {
	const longest = 100_000 // days, which a Duration holds
	switch {
	case life < 1 || life > longest:
		return 0, arguments.Invalid("days_valid", "want from 1 to %d", longest)
	case given == nil && usual >= life:
		return time.Duration(life) * day / 3, nil
	case given == nil:
		return time.Duration(usual) * day, nil
	case *given < 0 || *given > longest:
		return 0, arguments.Invalid("days_remaining", "want from 0 to %d", longest)
	case *given >= life:
		env.Warn("days_remaining is not below days_valid, so every run renews the file")
	}
	return time.Duration(*given) * day, nil
}

type certificate struct {
	output
	signer
	subject
	extensions
	PrivateKey    string       `arg:"private_key" doc:"The key to certify, as a path or a PEM text."`
	PublicKey     string       `arg:"public_key" doc:"The same, as a public key or anything that has one."`
	Passphrase    string       `arg:"private_key_passphrase,public_key_passphrase" doc:"Its passphrase."`
	Request       string       `arg:"csr" doc:"A request, which gives the key, and the name and extensions that the state does not."`
	DaysValid     *int         `arg:"days_valid" doc:"The life of a new certificate. By default 365."`
	DaysRemaining *int         `arg:"days_remaining" doc:"Renew it with fewer days left. By default 90, or a third of a life that is no longer."`
	NotBefore     moment       `arg:"not_before" doc:"Its start, in UTC."`
	NotAfter      moment       `arg:"not_after" doc:"Its end, in UTC. It is then not renewed."`
	SerialNumber  serialNumber `arg:"serial_number" doc:"By default a random one."`
	SerialBits    int          `arg:"serial_bits" doc:"The size of a random serial number."`
	Chain         []string     `arg:"append_certs" doc:"Certificates to put behind it."`
	Policy        string       `arg:"signing_policy" doc:"An entry of the pillar's x509_signing_policies, whose arguments win."`
	Replace       bool         `arg:"replace" doc:"False leaves an existing certificate alone."`
	CAServer      caServer     `arg:"ca_server" doc:"Refused. Use pki.certificate."`
}

func signingPolicy(pillar *value.Dict, name string) (*value.Dict, error) {
	all, _ := pillar.Get("x509_signing_policies").(*value.Dict)
	policy := value.NewDict()
	for _, part := range arguments.OneOrMany(all.Get(name)) {
		if entries, ok := part.(*value.Dict); ok {
			policy.Update(entries)
		}
	}
	if policy.Len() == 0 {
		return nil, arguments.Invalid("signing_policy", "the pillar's x509_signing_policies has no %s", name)
	}
	return policy, nil
}

func (c *certificate) withPolicy(pillar *value.Dict) (*certificate, error) {
	if c.Policy == "" {
		return c, nil
	}
	policy, err := signingPolicy(pillar, c.Policy)
	if err != nil {
		return nil, err
	}
	policy.Delete("minions") // it limits only who may ask from afar
	all := *c
	if slices.ContainsFunc(policy.Keys(), func(key value.Value) bool { return arguments.Takes(&subject{}, value.Str(key)) }) {
		all.Subject = nil
	}
	unknown, err := arguments.Decode(&all, policy)
	for key := range unknown.All() {
		err = fmt.Errorf("%s is not supported", value.Str(key))
	}
	if err != nil {
		return nil, &arguments.Error{Name: "signing_policy", Err: err}
	}
	return &all, nil
}

func (c *certificate) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	all, err := c.withPolicy(env.Renderer.Node().Pillar)
	if err != nil {
		return state.Plan{}, err
	}
	return c.plan(ctx, env, "certificate", func(old string, _ *files.Spec) (string, []string, error) {
		if old != "" && !c.Replace {
			return old, nil, nil
		} else if strings.Contains(old, "PRIVATE KEY-----") {
			return "", nil, fmt.Errorf("%s holds a private key, which would be lost; give the certificate a file of its own", c.Name)
		}
		return all.produce(env, old)
	})
}

func (c *certificate) produce(env *state.Env, old string) (string, []string, error) {
	life := *cmp.Or(c.DaysValid, new(365))
	left, err := margin(env, c.DaysRemaining, 90, life)
	if err != nil {
		return "", nil, err
	}
	chain, err := c.chain(env.Host.View)
	if err != nil {
		return "", nil, err
	}
	d, err := c.draft(env.Host.View, life)
	if err != nil {
		return "", nil, err
	}
	reasons := []string{"content"}
	if current, unreadable := parseCertificate(old); unreadable == nil {
		if reasons, err = c.faults(d, current, left); err != nil {
			return "", nil, err
		} else if reasons == nil {
			return keep(old, c.encode("CERTIFICATE", current.Raw)+chain)
		}
	}
	raw, err := c.issue(d)
	return c.encode("CERTIFICATE", raw) + chain, reasons, err
}

// encode is that of the output, rather than of the subject or the extensions.
func (c *certificate) encode(kind string, raw []byte) string { return c.output.encode(kind, raw) }

func (c *certificate) chain(view host.View) (text string, err error) {
	if len(c.Chain) > 0 && c.Encoding != "pem" {
		return "", arguments.Invalid("append_certs", "only pem can hold several certificates")
	}
	for _, given := range c.Chain {
		cert, err := load(view, "append_certs", given, parseCertificate)
		if err != nil {
			return "", err
		}
		text += c.encode("CERTIFICATE", cert.Raw)
	}
	return text, nil
}

// draft is a certificate that has yet to get its serial number and extensions.
type draft struct {
	template x509.Certificate
	key      crypto.Signer
	issuer   *x509.Certificate // nil if it signs itself
	request  *x509.CertificateRequest
}

func (c *certificate) draft(view host.View, life int) (d *draft, err error) {
	d = &draft{request: &x509.CertificateRequest{}}
	t := &d.template
	if d.key, d.issuer, t.SignatureAlgorithm, err = c.load(view); err != nil {
		return nil, err
	}
	if c.Request != "" {
		if d.request, err = load(view, "csr", c.Request, parseRequest); err != nil {
			return nil, err
		}
	}
	switch {
	case c.PrivateKey != "":
		t.PublicKey, err = loadPublicKey(view, "private_key", c.PrivateKey, c.Passphrase)
	case c.PublicKey != "":
		t.PublicKey, err = loadPublicKey(view, "public_key", c.PublicKey, c.Passphrase)
	case c.Request != "":
		t.PublicKey = d.request.PublicKey
	case d.issuer == nil:
		t.PublicKey = d.key.Public()
	default:
		err = arguments.Invalid("private_key", "give one of private_key, public_key and csr")
	}
	if err != nil {
		return nil, err
	} else if d.issuer == nil && !sameKey(t.PublicKey, d.key.Public()) {
		return nil, arguments.Invalid("signing_cert", "it is required, since signing_private_key is not the certificate's own key")
	}
	if t.RawSubject, err = c.subject.encode(); t.RawSubject == nil {
		t.RawSubject = d.request.RawSubject
	}
	if t.RawSubject == nil {
		t.RawSubject = sequence()
	}
	now := time.Now()
	t.NotBefore, t.NotAfter = cmp.Or(c.NotBefore.Time, now), cmp.Or(c.NotAfter.Time, now.Add(time.Duration(life)*day))
	return d, err
}

// complete returns the certificate with a serial number, and its issuer. One that signs itself may name that number.
func (c *certificate) complete(d *draft, serial *big.Int) (cert, issuer *x509.Certificate, err error) {
	cert = new(d.template)
	cert.SerialNumber = serial
	issuer = cmp.Or(d.issuer, &x509.Certificate{RawSubject: cert.RawSubject, RawIssuer: cert.RawSubject, SerialNumber: serial, PublicKey: cert.PublicKey})
	if cert.ExtraExtensions, err = c.extensions.encode(parties{cert.PublicKey, issuer}); err != nil {
		return nil, nil, err
	}
	for _, argument := range arguments.Of(&extensions{}) {
		ofIssuer := slices.Contains([]string{"authorityKeyIdentifier", "issuerAltName", "authorityInfoAccess", "crlDistributionPoints"}, argument.Name)
		if asked := findExtension(d.request.Extensions, argument.Name); asked != nil && !ofIssuer && findExtension(cert.ExtraExtensions, argument.Name) == nil {
			cert.ExtraExtensions = append(cert.ExtraExtensions, *asked)
		}
	}
	return cert, issuer, nil
}

func (c *certificate) faults(d *draft, current *x509.Certificate, left time.Duration) ([]string, error) {
	same := *d
	if sameName(current.RawSubject, d.template.RawSubject) {
		same.template.RawSubject = current.RawSubject
	}
	wanted, issuer, err := c.complete(&same, cmp.Or(c.SerialNumber.Int, current.SerialNumber))
	if err != nil {
		return nil, err
	}
	return append(failing(
		check{"subject", sameName(current.RawSubject, wanted.RawSubject)},
		check{"key", sameKey(wanted.PublicKey, current.PublicKey)},
		check{"issuer", sameName(current.RawIssuer, issuer.RawSubject) && issuer.CheckSignature(current.SignatureAlgorithm, current.RawTBSCertificate, current.Signature) == nil},
		check{"digest", current.SignatureAlgorithm == wanted.SignatureAlgorithm},
		check{"serial number", current.SerialNumber.Cmp(wanted.SerialNumber) == 0},
		check{"start", c.NotBefore.IsZero() || current.NotBefore.Equal(c.NotBefore.Time)},
		check{"expiry", current.NotAfter.Equal(c.NotAfter.Time) || c.NotAfter.IsZero() && time.Until(current.NotAfter) > left},
	), differingExtensions(current.Extensions, wanted.ExtraExtensions)...), nil
}

func (c *certificate) issue(d *draft) ([]byte, error) {
	if c.SerialBits < 8 || c.SerialBits > 159 {
		return nil, arguments.Invalid("serial_bits", "want from 8 to 159")
	} else if !d.template.NotAfter.After(d.template.NotBefore) {
		return nil, arguments.Invalid("not_after", "the certificate would end before it starts")
	}
	random, err := rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), uint(c.SerialBits)))
	if err != nil {
		return nil, err
	}
	cert, issuer, err := c.complete(d, cmp.Or(c.SerialNumber.Int, random.SetBit(random, c.SerialBits-1, 1)))
	if err != nil {
		return nil, err
	}
	// With only the issuer's name, the library adds no extension of its own.
	raw, err := x509.CreateCertificate(rand.Reader, cert, &x509.Certificate{RawSubject: issuer.RawSubject}, cert.PublicKey, d.key)
	if err == nil {
		_, err = x509.ParseCertificate(raw)
	}
	return raw, err
}
