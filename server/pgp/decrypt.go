package pgp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"kmaster/internal/salt/secret"
)

// This file walks a message's packets itself, since openpgp.ReadMessage tries any number of keys and unpacks any
// number of layers.

const (
	maxPackets = 256 // in each layer; there is one for each recipient
	maxTries   = 32  // of a private key, which takes milliseconds
	overhead   = 64 << 10
)

var (
	errDamaged  = errors.New("the PGP message is damaged, or of a kind that is not supported; encrypt it again with `gpg --armor --encrypt`")
	errTooLarge = fmt.Errorf("the value in the PGP message is past the size limit of %d MiB", secret.MaxPGPSize>>20)
)

// Decrypt returns the value in a message. A signature is not checked, as in Salt.
func Decrypt(message []byte, keys []*Key) (string, error) {
	packets, s := packet.NewReader(bytes.NewReader(message)), session{keys: keys}
	for range maxPackets {
		next, err := packets.Next()
		if err != nil {
			return "", errDamaged
		}
		switch next := next.(type) {
		case *packet.EncryptedKey:
			s.try(next)
		case *packet.SymmetricKeyEncrypted: // for a passphrase, which a master has not
		case *packet.SymmetricallyEncrypted:
			if !next.IntegrityProtected {
				return "", errDamaged
			}
			return s.open(next)
		case *packet.AEADEncrypted:
			return s.open(next)
		default:
			return "", errDamaged
		}
	}
	return "", errDamaged
}

// session is the search for the key of one message.
type session struct {
	keys       []*Key
	recipients []string
	tries      int
	found      *packet.EncryptedKey
}

func (s *session) try(encrypted *packet.EncryptedKey) {
	const enough = 4
	if len(s.recipients) < enough {
		s.recipients = append(s.recipients, fmt.Sprintf("%016X", encrypted.KeyId))
	}
	for _, key := range s.keys {
		for _, private := range key.private {
			if s.found == nil && s.tries < maxTries && (encrypted.KeyId == private.KeyId || encrypted.KeyId == 0) {
				if s.tries++; encrypted.Decrypt(private, nil) == nil {
					s.found = encrypted
				}
			}
		}
	}
}

func (s *session) open(data packet.EncryptedDataPacket) (string, error) {
	if s.found == nil {
		to := "a passphrase"
		if len(s.recipients) > 0 {
			to = "the key " + strings.Join(s.recipients, " or ")
		}
		return "", fmt.Errorf("the PGP message is encrypted to %s, which the masters do not have; an admin imports a key with `kmaster keys import`", to)
	}
	reader, err := data.Decrypt(s.found.CipherFunc, s.found.Key)
	if err != nil {
		return "", errDamaged
	}
	inner, err := readLimited(reader)
	if err != nil {
		return "", err
	}
	if reader.Close() != nil { // it checks that nothing was changed
		return "", errDamaged
	}
	return literalIn(inner, true)
}

func literalIn(data []byte, mayBeCompressed bool) (string, error) {
	packets := packet.NewReader(bytes.NewReader(data))
	for range maxPackets {
		next, err := packets.Next()
		if err != nil {
			return "", errDamaged
		}
		switch next := next.(type) {
		case *packet.OnePassSignature, *packet.Signature:
		case *packet.Compressed:
			if !mayBeCompressed {
				return "", errDamaged
			}
			if data, err = readLimited(next.Body); err != nil {
				return "", err
			}
			return literalIn(data, false)
		case *packet.LiteralData:
			if data, err = readLimited(next.Body); len(data) > secret.MaxPGPSize {
				return "", errTooLarge
			}
			if next.Format == 't' || next.Format == 'u' { // a text has the network's line breaks
				data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
			}
			return string(data), err
		default:
			return "", errDamaged
		}
	}
	return "", errDamaged
}

func readLimited(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, secret.MaxPGPSize+overhead+1))
	switch {
	case err != nil:
		return nil, errDamaged
	case len(data) > secret.MaxPGPSize+overhead:
		return nil, errTooLarge
	}
	return data, nil
}
