package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/pem"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

func publicKeyText(key crypto.PublicKey) (string, error) {
	raw, err := x509.MarshalPKIXPublicKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: raw})), err
}

type publicKeyFunc struct {
	Key        string `arg:"key,required"`
	Passphrase string `arg:"passphrase"`
}

func (f *publicKeyFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	key, err := loadPublicKey(env.Host.View(), "key", f.Key, f.Passphrase)
	if err != nil {
		return nil, err
	}
	return publicKeyText(key)
}

type keySizeFunc struct {
	Key        string `arg:"private_key,required"`
	Passphrase string `arg:"passphrase"`
}

func (f *keySizeFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	key, err := loadKey(env.Host.View(), "private_key", f.Key, f.Passphrase)
	if err != nil {
		return nil, err
	}
	return describeKey(key.Public()).Get("key_size"), nil
}

type verifyKeyFunc struct {
	Private    string `arg:"private_key,required"`
	Public     string `arg:"public_key,required"`
	Passphrase string `arg:"passphrase"`
}

func (f *verifyKeyFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	private, err := loadKey(env.Host.View(), "private_key", f.Private, f.Passphrase)
	if err != nil {
		return nil, err
	}
	public, err := loadPublicKey(env.Host.View(), "public_key", f.Public, "")
	return sameKey(private.Public(), public), err
}

type verifySignatureFunc struct {
	Certificate string `arg:"certificate,required"`
	Key         string `arg:"signing_pub_key"`
	Passphrase  string `arg:"signing_pub_key_passphrase"`
}

func (f *verifySignatureFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	cert, err := load(env.Host.View(), "certificate", f.Certificate, parseCertificate)
	if err != nil {
		return nil, err
	}
	key, err := loadPublicKey(env.Host.View(), "signing_pub_key", cmp.Or(f.Key, f.Certificate), f.Passphrase)
	return (&x509.Certificate{PublicKey: key}).CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil, err
}

type verifyListFunc struct {
	List        string `arg:"crl,required"`
	Certificate string `arg:"cert,required"`
}

func (f *verifyListFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	list, err := load(env.Host.View(), "crl", f.List, parseRevocationList)
	if err != nil {
		return nil, err
	}
	key, err := loadPublicKey(env.Host.View(), "cert", f.Certificate, "")
	return (&x509.Certificate{PublicKey: key}).CheckSignature(list.SignatureAlgorithm, list.RawTBSRevocationList, list.Signature) == nil, err
}
