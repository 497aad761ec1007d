package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

var errPassphrase = errors.New("the private key is encrypted, and the passphrase is missing or wrong")

// parseKey reads PKCS #1, PKCS #8 and SEC 1.
func parseKey(text, passphrase string) (key crypto.Signer, encrypted bool, err error) {
	block := blockOf(text, "PRIVATE KEY")
	der, encrypted, err := decrypt(block, passphrase)
	if err != nil {
		return nil, true, err
	}
	if parsed, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		if key, signs := parsed.(crypto.Signer); signs {
			return key, encrypted, nil
		}
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, encrypted, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, encrypted, nil
	}
	if encrypted {
		return nil, true, errPassphrase
	}
	return nil, false, errors.New("it is no private key of RSA, ECDSA or Ed25519")
}

func loadKey(view host.View, argument, given, passphrase string) (crypto.Signer, error) {
	return load(view, argument, given, func(text string) (crypto.Signer, error) {
		key, _, err := parseKey(text, passphrase)
		return key, err
	})
}

// loadPublicKey takes anything that has one: a public or private key, a certificate or a request.
func loadPublicKey(view host.View, argument, given, passphrase string) (crypto.PublicKey, error) {
	return load(view, argument, given, func(text string) (crypto.PublicKey, error) {
		if key, err := x509.ParsePKIXPublicKey(blockOf(text, "PUBLIC KEY").Bytes); err == nil {
			return key, nil
		} else if key, err := x509.ParsePKCS1PublicKey(blockOf(text, "RSA PUBLIC KEY").Bytes); err == nil {
			return key, nil
		} else if cert, err := parseCertificate(text); err == nil {
			return cert.PublicKey, nil
		} else if csr, err := parseRequest(text); err == nil {
			return csr.PublicKey, nil
		}
		key, _, err := parseKey(text, passphrase)
		if err != nil {
			return nil, err
		}
		return key.Public(), nil
	})
}

func sameKey(a, b crypto.PublicKey) bool {
	key, ok := a.(interface{ Equal(crypto.PublicKey) bool })
	return ok && key.Equal(b)
}

// kindOf returns the algorithm and the size, under Salt's names. Ed25519 has no size.
func kindOf(key crypto.PublicKey) (algorithm string, bits int) {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return "rsa", key.N.BitLen()
	case *ecdsa.PublicKey:
		return "ec", key.Params().BitSize
	case ed25519.PublicKey:
		return "ed25519", 0
	}
	return "unknown", 0
}

func signatureAlgorithm(key crypto.Signer, digest string) (x509.SignatureAlgorithm, error) {
	algorithms := map[string]map[string]x509.SignatureAlgorithm{
		"sha256": {"rsa": x509.SHA256WithRSA, "ec": x509.ECDSAWithSHA256},
		"sha384": {"rsa": x509.SHA384WithRSA, "ec": x509.ECDSAWithSHA384},
		"sha512": {"rsa": x509.SHA512WithRSA, "ec": x509.ECDSAWithSHA512},
	}[strings.ToLower(cmp.Or(digest, "sha256"))]
	if algorithms == nil {
		return 0, arguments.Unsupported("digest", "%s is not supported; use sha256, sha384 or sha512", digest)
	}
	kind, _ := kindOf(key.Public())
	return cmp.Or(algorithms[kind], x509.PureEd25519), nil
}

type privateKey struct {
	output
	Algorithm  string `arg:"algo" doc:"rsa, ec or ed25519."`
	Bits       int    `arg:"keysize,bits" doc:"For rsa from 1024 to 16384, by default 2048; for ec 256, 384 or 521."`
	Passphrase string `arg:"passphrase" doc:"Encrypts the key."`
	Cipher     string `arg:"cipher" doc:"For a key that is encrypted: aes_128_cbc, aes_192_cbc or, by default, aes_256_cbc."`
	New        bool   `arg:"new" doc:"Make a new key on every run. Use it with prereq on the certificate."`
	Overwrite  bool   `arg:"overwrite" doc:"Replace a file that cannot be read as a key, instead of failing."`
}

// Kind implements state.Classified.
func (k *privateKey) Kind() state.Kind {
	if k.New {
		return state.Acts
	}
	return state.Describes
}

var curves = map[int]elliptic.Curve{256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}

func (k *privateKey) size() (int, error) {
	bits := cmp.Or(k.Bits, map[string]int{"rsa": 2048, "ec": 256}[k.Algorithm])
	switch {
	case k.Algorithm != "rsa" && k.Algorithm != "ec" && k.Algorithm != "ed25519":
		return 0, arguments.Unsupported("algo", "%s is not supported; use rsa, ec or ed25519", k.Algorithm)
	case k.Algorithm == "rsa" && (bits < 1024 || bits > 16384), k.Algorithm == "ec" && curves[bits] == nil, k.Algorithm == "ed25519" && bits != 0:
		return 0, arguments.Invalid("keysize", "%s has no keys of %d bits", k.Algorithm, bits)
	}
	return bits, nil
}

func (k *privateKey) generate(bits int) (key crypto.Signer, err error) {
	switch k.Algorithm {
	case "rsa":
		return rsa.GenerateKey(rand.Reader, bits)
	case "ec":
		return ecdsa.GenerateKey(curves[bits], rand.Reader)
	}
	_, key, err = ed25519.GenerateKey(rand.Reader)
	return key, err
}

func (k *privateKey) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	bits, err := k.size()
	if err != nil {
		return state.Plan{}, err
	}
	return k.plan(ctx, env, "private key", func(old string, spec *files.Spec) (string, []string, error) {
		key, encrypted, err := parseKey(old, k.Passphrase)
		reasons := []string{"content"}
		if err != nil && old != "" && !k.Overwrite && !k.New {
			return "", nil, fmt.Errorf("%s: %w; set overwrite: True to replace it", spec.Path, err)
		} else if err == nil {
			algorithm, size := kindOf(key.Public())
			reasons = failing(check{"algorithm or size", algorithm == k.Algorithm && size == bits}, check{"argument new", !k.New})
		}
		if reasons != nil {
			if key, err = k.generate(bits); err != nil {
				return "", nil, err
			}
		} else if reasons = failing(check{"passphrase", encrypted == (k.Passphrase != "")}, check{"encoding", isPEM(old) == (k.Encoding == "pem")}); reasons == nil {
			return old, nil, nil
		}
		if info, err := env.Host.Stat(spec.Path); !spec.Mode.Given && (err != nil || info.Mode&0o007 != 0) {
			spec.Mode, spec.DirMode = files.Mode(0o400), files.Mode(spec.DirMode.Or(0o700))
		}
		text, err := k.format(key)
		return text, reasons, err
	})
}

func (k *privateKey) format(key crypto.Signer) (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil || k.Passphrase == "" {
		return k.encode("PRIVATE KEY", der), err
	}
	der, err = encrypt(der, k.Passphrase, cmp.Or(k.Cipher, "aes_256_cbc"))
	return k.encode("ENCRYPTED PRIVATE KEY", der), err
}
