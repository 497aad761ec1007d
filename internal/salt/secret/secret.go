// Package secret is the encrypted form of a pillar value: how it is made, recognised in files and opened.
//
// A ciphertext is a prefix with the format's version, then an age file and its CRC-32 in lower-case base32. So it is
// one word to YAML, JSON, a shell and a double click, and damage shows without the key.
package secret

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"filippo.io/age"
)

const (
	// MaxSize bounds a value before it is encrypted.
	MaxSize = 64 << 10

	family = "kmsecret"
	prefix = family + "1_"
	// overhead is what age adds to a value of one chunk, for one X25519 recipient.
	overhead = 200
)

var encoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

var errDamaged = errors.New("the encrypted value is damaged: it was cut, wrapped or edited; paste the whole line from `kmaster secret encrypt` again")

// ErrOtherKey is the fault of a whole ciphertext that no key of the cluster opens.
var ErrOtherKey = errors.New("the value was encrypted for another cluster, or to a key that this one has rotated and dropped; " +
	"encrypt it again with `kmaster secret encrypt` against this one")

// ParseRecipient reads a cluster's public key.
func ParseRecipient(text string) (*age.X25519Recipient, error) {
	recipient, err := age.ParseX25519Recipient(strings.ToLower(strings.TrimSpace(text)))
	if err != nil { // its message quotes the text, which may be a private key
		return nil, errors.New("the recipient is not a public key such as `kmaster secret key` prints, which starts with age1")
	}
	return recipient, nil
}

// Encrypt returns the ciphertext of a value. It differs each time.
func Encrypt(recipient *age.X25519Recipient, plain []byte) (string, error) {
	switch {
	case len(plain) == 0:
		return "", errors.New("the value is empty")
	case len(plain) > MaxSize:
		return "", fmt.Errorf("the value is past the secret size limit of %d KiB", MaxSize>>10)
	}
	var file bytes.Buffer
	w, err := age.Encrypt(&file, recipient)
	if err != nil {
		return "", err
	}
	_, err = w.Write(plain)
	if err = errors.Join(err, w.Close()); err != nil {
		return "", err
	}
	return prefix + encoding.EncodeToString(binary.BigEndian.AppendUint32(file.Bytes(), crc32.ChecksumIEEE(file.Bytes()))), nil
}

// Ciphertext is an encrypted value that is intact.
type Ciphertext struct {
	file []byte
	pgp  pgpForm // 0 for an age file
}

// Parse checks all of a ciphertext that can be checked without the key.
func Parse(text string) (Ciphertext, error) {
	if body, isPGP := strings.CutPrefix(text, pgpPrefix); isPGP {
		return parsePGP(body)
	}
	body, current := strings.CutPrefix(text, prefix)
	if version, _, found := strings.Cut(text, "_"); !current && found && strings.HasPrefix(version, family) {
		return Ciphertext{}, fmt.Errorf("the encrypted value has format %.8s, and this program reads format 1; upgrade it", version[len(family):])
	}
	data, err := encoding.DecodeString(body)
	end := len(data) - crc32.Size
	if !current || err != nil || end <= overhead || encoding.EncodedLen(len(data)) != len(body) ||
		binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return Ciphertext{}, errDamaged
	}
	return Ciphertext{file: data[:end]}, nil
}

// Decrypt returns the value, if one of the keys opens it.
func (c Ciphertext) Decrypt(keys ...*age.X25519Identity) (string, error) {
	var identities []age.Identity
	for _, key := range keys {
		identities = append(identities, key)
	}
	r, err := age.Decrypt(bytes.NewReader(c.file), identities...)
	if _, foreign := errors.AsType[*age.NoIdentityMatchError](err); foreign || len(keys) == 0 {
		return "", ErrOtherKey
	} else if err != nil {
		return "", errDamaged
	}
	plain, err := io.ReadAll(r)
	if err != nil {
		return "", errDamaged
	}
	return string(plain), nil
}

// StandIn returns a text to use where there is no key. It is as long as the value, which a ciphertext does not hide.
// A PGP message does hide it.
func (c Ciphertext) StandIn() string {
	const usualLength = 16
	if c.pgp != 0 {
		return StandIn(string(c.file), usualLength)
	}
	return StandIn(string(c.file), len(c.file)-overhead)
}

// StandIn returns a word that changes with seed and is the base64 of another. It has the given length, unless that is
// too short to tell seeds apart.
func StandIn(seed string, length int) string {
	const shortest = 8
	length = max(length, shortest)
	var letters []byte
	for sum := sha256.Sum256([]byte(seed)); len(letters) < length; sum = sha256.Sum256(sum[:]) {
		for _, b := range sum {
			letters = append(letters, 'a'+b%26)
		}
	}
	return base64.StdEncoding.EncodeToString(letters)[:length]
}
