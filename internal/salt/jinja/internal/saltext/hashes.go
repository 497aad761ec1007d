package saltext

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"math/big"
	"regexp"
	"unicode/utf8"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// uuidNamespace is the one in which Salt's uuid filter makes names.
const uuidNamespace = "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"

var hashFilters = py.Table{
	"md5":           digest(md5.New),
	"sha1":          digest(sha1.New),
	"sha256":        digest(sha256.New),
	"sha512":        digest(sha512.New),
	"base64_encode": ofBytes(base64.StdEncoding.EncodeToString),
	"base64_decode": ofBytes(decodeBase64),
	"uuid":          ofBytes(nameUUID),
	"hmac":          verifyHMAC,
	"hmac_compute":  computeHMAC,
	"random_hash":   randomHash,
	"rand_str":      randomHash,
	"random_str":    randomText,
	"gen_mac":       py.OfText(func(prefix string) string { return prefix + randomOctets() }),
}

func bytesOf(c py.Call, v py.Value) []byte {
	if data, ok := v.(py.Bytes); ok {
		return []byte(data)
	}
	return []byte(c.Text(v))
}

func ofBytes[T any](f func([]byte) T) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		c.Bind()
		return f(bytesOf(c, v))
	}
}

func sum(h hash.Hash, data []byte) []byte {
	h.Write(data)
	return h.Sum(nil)
}

func digest(newHash func() hash.Hash) py.Builtin {
	return ofBytes(func(data []byte) string { return hex.EncodeToString(sum(newHash(), data)) })
}

// Python's decoder skips what is not in the alphabet.
var notBase64 = regexp.MustCompile(`[^A-Za-z0-9+/=]+`)

func decodeBase64(encoded []byte) py.Value {
	data, err := base64.StdEncoding.AppendDecode(nil, notBase64.ReplaceAll(encoded, nil))
	if err != nil {
		py.Raise("base64_decode: %w", err)
	}
	if utf8.Valid(data) {
		return string(data)
	}
	return py.Bytes(data)
}

// nameUUID makes a UUID of version 5.
func nameUUID(name []byte) string {
	id := sum(sha1.New(), append([]byte(uuidNamespace), name...))
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func computeHMAC(c py.Call, v py.Value) py.Value {
	var key py.Value
	c.Bind("shared_secret", &key)
	return hex.EncodeToString(sum(hmac.New(sha256.New, bytesOf(c, key)), bytesOf(c, v)))
}

func verifyHMAC(c py.Call, v py.Value) py.Value {
	var key, challenge py.Value
	c.Bind("shared_secret", &key, "challenge_hmac", &challenge)
	signature := base64.StdEncoding.AppendEncode(nil, sum(hmac.New(sha256.New, bytesOf(c, key)), bytesOf(c, v)))
	return hmac.Equal(signature, bytesOf(c, challenge))
}

func count(c py.Call, v py.Value) int {
	n, ok := v.(int)
	if !ok || n < 0 {
		c.Reject(v, "an integer that is not negative")
	}
	return n
}

func randomHash(c py.Call, v py.Value) py.Value {
	algorithm := "md5"
	c.Bind("hash_type?", &algorithm)
	switch algorithm {
	case "md5", "sha1", "sha256", "sha512":
	default:
		py.Raise("%s: the hash type '%s' is not supported", c.Name, algorithm)
	}
	bound := big.NewInt(int64(count(c, v)))
	number := py.Must(rand.Int(rand.Reader, bound.Add(bound, big.NewInt(1))))
	return c.Engine.Filter(algorithm, number.String(), py.Args{})
}

func randomBytes(size int) []byte {
	value.CheckText(size)
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func randomText(c py.Call, v py.Value) py.Value {
	c.Bind()
	size := count(c, v)
	return base64.StdEncoding.EncodeToString(randomBytes(size))[:size]
}

func randomOctets() string {
	octets := randomBytes(3)
	return fmt.Sprintf(":%02X:%02X:%02X", octets[0], octets[1], octets[2])
}
