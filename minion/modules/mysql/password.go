package mysql

import (
	"bytes"
	"crypto/ecdh"
	"crypto/sha1" //nolint:gosec // the form of mysql_native_password
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const nativePlugin = "mysql_native_password"

// verifiers tell, for each plugin, whether a stored hash is that of a password. The server cannot be asked,
// since an account may not be allowed to log in from this node.
var verifiers = map[string]func(password, stored string) bool{
	nativePlugin:            matchesNative,
	"caching_sha2_password": matchesSHA2,
	"sha256_password":       matchesSHA2,
	"ed25519":               matchesEd25519,
}

func matchesNative(password, stored string) bool {
	once := sha1.Sum([]byte(password))                                      //nolint:gosec // see the import
	return strings.EqualFold(stored, fmt.Sprintf("*%X", sha1.Sum(once[:]))) //nolint:gosec // likewise
}

const sha2SaltSize = 20

var sha2Prefix = regexp.MustCompile(`^\$(?:A\$([0-9A-Fa-f]{3})|5)\$`)

// matchesSHA2 takes $A$ with thousands of rounds, or $5$, and then a salt and the digest.
func matchesSHA2(password, stored string) bool {
	prefix := sha2Prefix.FindStringSubmatch(stored)
	if prefix == nil || len(stored) < len(prefix[0])+sha2SaltSize {
		return false
	}
	thousands, err := strconv.ParseInt(prefix[1], 16, 0)
	if err != nil {
		thousands = 5
	}
	rest := stored[len(prefix[0]):]
	return strings.TrimPrefix(rest[sha2SaltSize:], "$") == shaCrypt([]byte(password), []byte(rest[:sha2SaltSize]), int(thousands)*1000)
}

// shaCrypt is the digest of crypt(3) with SHA-256. Libraries cut the salt at 16 bytes, and MySQL does not.
func shaCrypt(password, salt []byte, rounds int) string {
	sum := func(parts ...[]byte) []byte {
		digest := sha256.Sum256(slices.Concat(parts...))
		return digest[:]
	}
	stretch := func(digest []byte, size int) []byte { return bytes.Repeat(digest, size/len(digest)+1)[:size] }
	either := func(first bool, a, b []byte) []byte {
		if first {
			return a
		}
		return b
	}
	alternate := sum(password, salt, password)
	start := slices.Concat(password, salt, stretch(alternate, len(password)))
	for bits := len(password); bits > 0; bits >>= 1 {
		start = append(start, either(bits&1 == 1, alternate, password)...)
	}
	digest := sum(start)
	p, s := stretch(sum(bytes.Repeat(password, len(password))), len(password)), stretch(sum(bytes.Repeat(salt, 16+int(digest[0]))), len(salt))
	for round := range rounds {
		digest = sum(either(round%2 == 1, p, digest), either(round%3 != 0, s, nil), either(round%7 != 0, p, nil), either(round%2 == 1, digest, p))
	}
	const alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	var encoded []byte
	encode := func(bits, characters int) {
		for ; characters > 0; characters, bits = characters-1, bits>>6 {
			encoded = append(encoded, alphabet[bits&63])
		}
	}
	for group := range 10 {
		at := func(offset int) int { return int(digest[(group*21+offset)%30]) }
		encode(at(0)<<16|at(10)<<8|at(20), 4)
	}
	encode(int(digest[31])<<8|int(digest[30]), 3)
	return string(encoded)
}

// matchesEd25519 compares MariaDB's public key, whose secret scalar is the start of the password's SHA-512. The standard
// library takes such a scalar only for X25519, so the key's y is mapped to that curve's u = (1+y)/(1-y).
func matchesEd25519(password, stored string) bool {
	key, err := base64.RawStdEncoding.DecodeString(stored)
	if err != nil || len(key) != 32 {
		return false
	}
	digest := sha512.Sum512([]byte(password))
	private, err := ecdh.X25519().NewPrivateKey(digest[:32])
	if err != nil {
		return false
	}
	number := func(littleEndian []byte) *big.Int {
		slices.Reverse(littleEndian)
		return new(big.Int).SetBytes(littleEndian)
	}
	key[31] &= 0x7f // the sign of x
	y, u, one := number(key), number(private.PublicKey().Bytes()), big.NewInt(1)
	prime := new(big.Int).Sub(new(big.Int).Lsh(one, 255), big.NewInt(19))
	u.Mul(u, new(big.Int).Sub(one, y)).Sub(u, one).Sub(u, y)
	return u.Mod(u, prime).Sign() == 0
}
