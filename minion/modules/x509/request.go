package x509

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

func parseRequest(text string) (*x509.CertificateRequest, error) {
	csr, err := x509.ParseCertificateRequest(blockOf(text, "CERTIFICATE REQUEST").Bytes)
	if err == nil {
		err = csr.CheckSignature()
	}
	if err != nil {
		return nil, fmt.Errorf("it is no valid certificate request (%w)", err)
	}
	return csr, nil
}

type request struct {
	output
	subject
	extensions
	PrivateKey string `arg:"private_key,public_key,required" doc:"The private key, as a path or a PEM text."`
	Passphrase string `arg:"private_key_passphrase,public_key_passphrase" doc:"Its passphrase."`
	Digest     string `arg:"digest,algorithm" doc:"sha256, which is the default, sha384 or sha512."`
}

func (r *request) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return r.plan(ctx, env, "request", func(old string, _ *files.Spec) (string, []string, error) {
		const kind = "CERTIFICATE REQUEST"
		key, err := loadKey(env.Host.View, "private_key", r.PrivateKey, r.Passphrase)
		if err != nil {
			return "", nil, err
		} else if blockOf(old, "PRIVATE KEY").Type != "" {
			return "", nil, arguments.Invalid("name", "the file holds a private key, which would be lost")
		}
		var wanted x509.CertificateRequest
		if wanted.SignatureAlgorithm, err = signatureAlgorithm(key, r.Digest); err != nil {
			return "", nil, err
		}
		if wanted.RawSubject, err = r.subject.encode(); err != nil {
			return "", nil, err
		}
		if wanted.ExtraExtensions, err = r.extensions.encode(parties{subject: key.Public()}); err != nil {
			return "", nil, err
		}
		reasons := []string{"content"}
		if current, err := parseRequest(old); err == nil {
			reasons = append(failing(
				check{"subject", sameName(current.RawSubject, wanted.RawSubject)},
				check{"key", sameKey(key.Public(), current.PublicKey)},
				check{"digest", current.SignatureAlgorithm == wanted.SignatureAlgorithm},
			), differingExtensions(current.Extensions, wanted.ExtraExtensions)...)
			if reasons == nil {
				return keep(old, r.output.encode(kind, current.Raw))
			}
		}
		raw, err := x509.CreateCertificateRequest(rand.Reader, &wanted, key)
		if err == nil {
			_, err = x509.ParseCertificateRequest(raw)
		}
		return r.output.encode(kind, raw), reasons, err
	})
}
