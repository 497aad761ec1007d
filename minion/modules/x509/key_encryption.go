package x509

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // the default of PBKDF2 in old keys
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"hash"

	"kmaster/internal/salt/arguments"
)

// This file has PBES2 with PBKDF2 and AES-CBC (RFC 8018), in which OpenSSL encrypts keys.

var (
	oidPBES2      = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 13}
	oidPBKDF2     = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}
	oidHMACSHA256 = asn1.ObjectIdentifier{1, 2, 840, 113549, 2, 9}

	hashes = map[string]func() hash.Hash{"": sha1.New, "1.2.840.113549.2.7": sha1.New, "1.2.840.113549.2.9": sha256.New, "1.2.840.113549.2.11": sha512.New}

	ciphers = map[string]asn1.ObjectIdentifier{
		"aes_128_cbc": {2, 16, 840, 1, 101, 3, 4, 1, 2}, "aes_192_cbc": {2, 16, 840, 1, 101, 3, 4, 1, 22}, "aes_256_cbc": {2, 16, 840, 1, 101, 3, 4, 1, 42},
	}
	keySizes = map[string]int{ciphers["aes_128_cbc"].String(): 16, ciphers["aes_192_cbc"].String(): 24, ciphers["aes_256_cbc"].String(): 32}
)

const (
	iterations    = 100_000
	maxIterations = 10_000_000
)

type encryptedKey struct {
	Scheme struct {
		ID         asn1.ObjectIdentifier
		Parameters pbes2
	}
	Data []byte
}

type pbes2 struct {
	Derivation struct {
		ID         asn1.ObjectIdentifier
		Parameters struct {
			Salt       []byte
			Iterations int
			KeyLength  int                      `asn1:"optional"`
			Function   pkix.AlgorithmIdentifier `asn1:"optional"`
		}
	}
	Cipher struct {
		ID asn1.ObjectIdentifier
		IV []byte
	}
}

var errScheme = errors.New("the private key is not encrypted with PBKDF2 and AES-CBC; convert it with openssl pkcs8 -topk8")

func (p *pbes2) block(passphrase string) (cipher.Block, error) {
	derivation := p.Derivation.Parameters
	function, size := hashes[derivation.Function.Algorithm.String()], keySizes[p.Cipher.ID.String()]
	if !p.Derivation.ID.Equal(oidPBKDF2) || function == nil || size == 0 || len(p.Cipher.IV) != aes.BlockSize || derivation.Iterations > maxIterations {
		return nil, errScheme
	}
	key, err := pbkdf2.Key(function, passphrase, derivation.Salt, derivation.Iterations, size)
	if err != nil {
		return nil, err
	}
	return aes.NewCipher(key)
}

func encrypt(der []byte, passphrase, cipherName string) ([]byte, error) {
	var key encryptedKey
	p, random := &key.Scheme.Parameters, make([]byte, 2*aes.BlockSize)
	rand.Read(random)
	key.Scheme.ID, p.Derivation.ID, p.Cipher.ID, p.Cipher.IV = oidPBES2, oidPBKDF2, ciphers[cipherName], random[:aes.BlockSize]
	if p.Cipher.ID == nil {
		return nil, arguments.Unsupported("cipher", "%s is not supported; use aes_256_cbc", cipherName)
	}
	derivation := &p.Derivation.Parameters
	derivation.Salt, derivation.Iterations = random[aes.BlockSize:], iterations
	derivation.Function = pkix.AlgorithmIdentifier{Algorithm: oidHMACSHA256, Parameters: asn1.NullRawValue}
	block, err := p.block(passphrase)
	if err != nil {
		return nil, err
	}
	padding := aes.BlockSize - len(der)%aes.BlockSize
	key.Data = append(bytes.Clone(der), bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, p.Cipher.IV).CryptBlocks(key.Data, key.Data)
	return asn1.Marshal(key)
}

// decrypt returns a block that is not encrypted as it is.
func decrypt(from *pem.Block, passphrase string) (der []byte, encrypted bool, err error) {
	if from.Headers["DEK-Info"] != "" {
		if der, err = x509.DecryptPEMBlock(from, []byte(passphrase)); err != nil { //nolint:staticcheck // Salt's classic module writes these
			err = errPassphrase
		}
		return der, true, err
	}
	var key encryptedKey
	if _, err := asn1.Unmarshal(from.Bytes, &key); err != nil || !key.Scheme.ID.Equal(oidPBES2) {
		if from.Type == "ENCRYPTED PRIVATE KEY" {
			return nil, true, errScheme
		}
		return from.Bytes, false, nil
	}
	block, err := key.Scheme.Parameters.block(passphrase)
	if err != nil || len(key.Data) == 0 || len(key.Data)%aes.BlockSize != 0 {
		return nil, true, errScheme
	}
	der = make([]byte, len(key.Data))
	cipher.NewCBCDecrypter(block, key.Scheme.Parameters.Cipher.IV).CryptBlocks(der, key.Data)
	return der[:max(len(der)-int(der[len(der)-1]), 0)], true, nil
}
