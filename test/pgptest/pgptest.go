// Package pgptest makes OpenPGP keys and messages for tests.
package pgptest

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"kmaster/test/must"
)

var config = &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, DefaultCompressionAlgo: packet.CompressionZLIB}

// Key is a throwaway key.
type Key struct {
	t      testing.TB
	entity *openpgp.Entity
}

// NewKey makes one.
func NewKey(t testing.TB) Key {
	return Key{t, must.Get(openpgp.NewEntity("test", "", "test@example.invalid", config))}
}

func (k Key) armored(kind string, write func(io.Writer) error) string {
	var text strings.Builder
	w := must.Get(armor.Encode(&text, kind, nil))
	must.Succeed(k.t, write(w), w.Close())
	return text.String() + "\n"
}

// Private returns what `gpg --armor --export-secret-keys` would print.
func (k Key) Private() string {
	return k.armored(openpgp.PrivateKeyType, func(w io.Writer) error { return k.entity.SerializePrivateWithoutSigning(w, config) })
}

// Public returns what `gpg --armor --export` would print.
func (k Key) Public() string { return k.armored(openpgp.PublicKeyType, k.entity.Serialize) }

// WithPassphrase locks the key, and returns it as Private does.
func (k Key) WithPassphrase(passphrase string) string {
	must.Succeed(k.t, k.entity.EncryptPrivateKeys([]byte(passphrase), config))
	return k.Private()
}

// Message encrypts a value to the key.
func (k Key) Message(plain string) []byte {
	var message bytes.Buffer
	w := must.Get(openpgp.Encrypt(&message, []*openpgp.Entity{k.entity}, nil, &openpgp.FileHints{IsBinary: true}, config))
	must.Get(io.WriteString(w, plain))
	must.Succeed(k.t, w.Close())
	return message.Bytes()
}

// Armored is Message as text without a final line break, with indent before each line but the first.
func (k Key) Armored(plain, indent string) string {
	text := k.armored("PGP MESSAGE", func(w io.Writer) error {
		_, err := w.Write(k.Message(plain))
		return err
	})
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+indent)
}
