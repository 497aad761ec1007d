// Package sealed is what can be known of a sealed value without the key: its parts, and where messages hold one.
//
// A value of format 1 is that number, a nonce and the output of AES-GCM. In format 2 the number is followed by the ID of
// the key and by the purpose, so that a value can be sealed anew without knowing what it is.
package sealed

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// The formats, and the sizes of their parts.
const (
	FirstFormat = 1
	Format      = 2 // the newest, which needs cluster version 2
	KeyIDSize   = 8
	NonceSize   = 12
)

// Value is a sealed value in its parts.
type Value struct {
	Key     []byte // nil in the first format
	Purpose string // empty in the first format
	// Nonce stays when the value is sealed anew, and so tells one value from another whatever the key.
	Nonce      []byte
	Ciphertext []byte
}

// Parse takes a value apart, and reports whether it is in a known format.
func Parse(data []byte) (v Value, ok bool) {
	switch {
	case len(data) > 0 && data[0] == FirstFormat:
		data = data[1:]
	case len(data) > KeyIDSize && data[0] == Format:
		v.Key, data = data[1:1+KeyIDSize], data[1+KeyIDSize:]
		length, read := binary.Uvarint(data)
		if read <= 0 || length > uint64(len(data)-read) {
			return Value{}, false
		}
		v.Purpose, data = string(data[read:][:length]), data[read:][length:]
	default:
		return Value{}, false
	}
	if len(data) <= NonceSize {
		return Value{}, false
	}
	v.Nonce, v.Ciphertext = data[:NonceSize], data[NonceSize:]
	return v, true
}

// Bytes undoes Parse.
func (v Value) Bytes() []byte {
	if v.Key == nil {
		return slices.Concat([]byte{FirstFormat}, v.Nonce, v.Ciphertext)
	}
	return slices.Concat([]byte{Format}, v.Key, binary.AppendUvarint(nil, uint64(len(v.Purpose))), []byte(v.Purpose), v.Nonce, v.Ciphertext)
}

// ID returns what a value keeps when it is sealed anew. Equal data has different IDs if it was sealed apart.
func ID(data []byte) []byte {
	if v, ok := Parse(data); ok {
		return v.Nonce
	}
	return data
}

// Same reports whether two values are one, if perhaps under different keys.
func Same(a, b []byte) bool { return bytes.Equal(ID(a), ID(b)) }

// IsUnder reports whether a value names the key with an ID.
func IsUnder(data, key []byte) bool {
	return len(data) > KeyIDSize && data[0] == Format && bytes.Equal(data[1:1+KeyIDSize], key)
}
