package pki

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/hostname"
	"kmaster/internal/base/sets"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
)

type certificate struct {
	Name   string   `arg:"name" doc:"The absolute path of the certificate."`
	Key    string   `arg:"key,required" doc:"The absolute path of its private key, which is made if it is missing, and anew when the CA is rotated."`
	Policy string   `arg:"policy,required" doc:"The policy under certificates in top.sls.yaml."`
	Names  []string `arg:"alt_names" doc:"DNS names and addresses to add, if the policy has extra_names."`
	placement
}

func (c *certificate) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	path, keyPath, err := paths(c.Name, "key", c.Key)
	if _, isNoName := hostname.Clean(c.Name); isNoName == nil {
		err = arguments.Invalid("name", "%q is not an absolute path; `names` makes a state of each item, and a certificate's names go in alt_names", c.Name)
	}
	if err != nil {
		return state.Plan{}, err
	}
	w, err := c.writer(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	wanted, err := c.wanted(env)
	if err != nil {
		return state.Plan{}, err
	}
	text, err := w.read(path)
	if err != nil {
		return state.Plan{}, err
	}
	key, err := readKey(w, keyPath)
	if err != nil {
		return state.Plan{}, err
	}
	reason := whyIssue(text, key.PrivateKey, wanted, env)
	if reason == caRotated {
		key, err = replaceKey(env, key, keyPath)
	}
	if err == nil {
		err = w.put("key", keyPath, key.text, private)
	}
	if err != nil {
		return state.Plan{}, err
	}
	change := "Set the owner and mode of the certificate and its key"
	if reason != "" {
		change = fmt.Sprintf("Issue a certificate for %s from the CA %s: %s", wanted.Terms.CommonName, wanted.Ca, reason)
		text, err = c.issue(ctx, env, key.PrivateKey, wanted)
		if err != nil {
			return state.Plan{}, err
		}
	}
	err = w.put("certificate", path, text, public)
	return w.plan(change, path+" is up to date"), err
}

// wanted returns the policy as it applies to this node, with the state's names added.
func (c *certificate) wanted(env *state.Env) (*pb.CertificateEntitlement, error) {
	entitlement, err := env.Authority.Entitlements().Certificate(c.Policy)
	if err != nil {
		return nil, arguments.Invalid("policy", "%v", err)
	}
	if entitlement.Terms.Life.AsDuration() < 24*time.Hour {
		return nil, arguments.Invalid("policy", "%s has `minutes`, so its certificates are not for keeping in a file", c.Policy)
	}
	extra, err := pki.ExtraNames(c.Policy, entitlement.ExtraNames, c.Names)
	if err != nil {
		return nil, arguments.Invalid("alt_names", "%v", err)
	}
	wanted := proto.CloneOf(entitlement)
	wanted.Terms.Names = sets.Union(wanted.Terms.Names, extra)
	if withheld := slices.DeleteFunc(wanted.Withheld, func(name string) bool { return slices.Contains(extra, name) }); len(withheld) > 0 {
		env.Note("The master leaves out %s, as not this node's own", strings.Join(withheld, ", "))
	}
	return wanted, nil
}

// privateKey is a key with the text of its file.
type privateKey struct {
	*ecdsa.PrivateKey
	text string
}

func newKey() (privateKey, error) {
	key, err := pki.NewKey()
	if err != nil {
		return privateKey{}, err
	}
	text, err := pki.EncodeKey(key)
	return privateKey{key, text}, err
}

// readKey returns the key that is there, or else a new one. It refuses a file that it cannot read as one.
func readKey(w *writer, path string) (privateKey, error) {
	text, err := w.read(path)
	if err != nil {
		return privateKey{}, err
	}
	if text == "" {
		return newKey()
	}
	key, err := pki.ParseKey(text)
	if err != nil || key.Curve != elliptic.P256() {
		return privateKey{}, arguments.Invalid("key", "%s does not hold an EC PRIVATE KEY on P-256; move it away to have a new key made", path)
	}
	return privateKey{key, text}, nil
}

// replaceKey keeps a key that is not this state's alone, since a new one would break the other.
func replaceKey(env *state.Env, old privateKey, path string) (privateKey, error) {
	if env.SharesPath(path) {
		env.Note("The private key is kept, since another state has %s too", path)
		return old, nil
	}
	return newKey()
}

const caRotated = "the CA has been rotated"

// whyIssue returns "" if the certificate in text will do for now, and then notes until when.
func whyIssue(text string, key *ecdsa.PrivateKey, wanted *pb.CertificateEntitlement, env *state.Env) string {
	if text == "" {
		return "there is none"
	}
	cert, err := pki.ParseCertificate(text)
	if err != nil {
		return "the file does not hold one"
	}
	if !key.PublicKey.Equal(cert.PublicKey) {
		return "the present one is for another key"
	}
	entitlements := env.Authority.Entitlements()
	if ca, err := x509.ParseCertificate(entitlements.GetCas()[wanted.Ca]); err != nil || cert.CheckSignatureFrom(ca) != nil {
		if err == nil && cert.Issuer.CommonName == ca.Subject.CommonName {
			return caRotated
		}
		return "the present one is from another CA"
	}
	if what := pki.Differs(cert, wanted.Terms); what != "" {
		return "the present one differs in its " + what
	}
	if !entitlements.GetNow().AsTime().Before(pki.Renewal(cert)) {
		return "the present one has a third of its life left, or less"
	}
	env.RenewAt(pki.Renewal(cert))
	return ""
}

func (c *certificate) issue(ctx context.Context, env *state.Env, key *ecdsa.PrivateKey, wanted *pb.CertificateEntitlement) (string, error) {
	if env.DryRun {
		return placeholder(fmt.Sprintf("a certificate for %s under the policy %s", wanted.Terms.Names, c.Policy)), nil
	}
	cert, err := env.Authority.Certify(ctx, c.Policy, key, c.Names)
	if err != nil {
		return "", err
	}
	env.RenewAt(pki.Renewal(cert))
	return pki.EncodeCertificate(cert.Raw), nil
}
