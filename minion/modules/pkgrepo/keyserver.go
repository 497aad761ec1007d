package pkgrepo

import (
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

var keyIDForm = regexp.MustCompile(`^([0-9A-F]{8}|[0-9A-F]{16}|[0-9A-F]{40})$`)

// keyIDs are the ends of fingerprints, in upper-case hexadecimal.
type keyIDs []string

// UnmarshalValue implements state.Unmarshaler.
func (ids *keyIDs) UnmarshalValue(v value.Value) error {
	items, isList := value.AsSequence(v)
	if !isList && value.Truth(v) {
		items = []value.Value{v}
	}
	for _, item := range items {
		text := value.Str(item)
		// YAML reads 0x1F as a number. One whose own digits make an ID was written without the 0x.
		if number, ok := item.(int); ok && !keyIDForm.MatchString(text) {
			text = strings.TrimPrefix(fmt.Sprintf("%016X", number), "00000000")
		}
		text = strings.TrimPrefix(strings.ToUpper(strings.ReplaceAll(text, " ", "")), "0X")
		if !keyIDForm.MatchString(text) {
			return fmt.Errorf("%q is not 8, 16 or 40 hexadecimal digits", text)
		}
		*ids = append(*ids, text)
	}
	return nil
}

func (ids keyIDs) include(key publicKey) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return strings.HasSuffix(key.fingerprint, id) })
}

// match reports whether each ID names one of the keys, and each key is named.
func (ids keyIDs) match(keys []publicKey) bool {
	return !slices.ContainsFunc(keys, func(key publicKey) bool { return !ids.include(key) }) &&
		!slices.ContainsFunc(ids, func(id string) bool { return !slices.ContainsFunc(keys, keyIDs{id}.include) })
}

// areChecks reports whether the IDs tell the right keys from others. A key with any 8 digits can be made in seconds.
func (ids keyIDs) areChecks() bool {
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return len(id) < 16 })
}

// received returns the keyring at target, with the keys that it lacks added from the key server.
func (m *managed) received(ctx context.Context, env *state.Env, target string) (string, error) {
	ring, err := env.Host.ReadFile(target)
	if err != nil && !host.IsMissing(err) {
		return "", err
	}
	for _, id := range m.KeyID {
		wanted := keyIDs{id}
		if known, err := publicKeys(ring); err != nil {
			return "", fmt.Errorf("%s: %w", target, err)
		} else if slices.ContainsFunc(known, wanted.include) {
			continue
		}
		address, err := lookupURL(m.KeyServer, id)
		if err != nil {
			return "", err
		}
		key, plain, err := download(ctx, env, address, "")
		if err != nil {
			return "", err
		}
		// Anyone can upload to a key server, and hkp:// is not even encrypted.
		sent, err := publicKeys(key)
		switch {
		case err != nil:
			return "", err
		case len(sent) != 1 || !wanted.include(sent[0]):
			return "", arguments.Invalid("keyid", "the key server sent %v, and not the one key %s", sent, id)
		case plain && !wanted.areChecks() && !m.AllowInsecureKey:
			return "", arguments.Invalid("keyid", "8 digits cannot vouch for a key that comes over plain HTTP; give its whole fingerprint, or an hkps:// key server")
		}
		ring += keyringText(sent, target)
	}
	return ring, nil
}

// lookupURL reads a key server's name as gpg does.
func lookupURL(server, id string) (string, error) {
	server = strings.TrimSpace(server)
	if !strings.Contains(server, "://") {
		server = "hkp://" + server
	}
	address, err := url.Parse(server)
	if err != nil || address.Host == "" {
		return "", arguments.Invalid("keyserver", "keyid needs a key server, such as hkps://keyserver.ubuntu.com")
	}
	if address.Scheme == "hkp" && address.Port() == "" {
		address.Host += ":11371"
	}
	address.Scheme = strings.Replace(address.Scheme, "hkp", "http", 1)
	address.Path, address.RawQuery = "/pks/lookup", "op=get&options=mr&search=0x"+id
	return address.String(), nil
}

// publicKey is a primary key, with its users, subkeys and signatures.
type publicKey struct{ fingerprint, packets string }

func (k publicKey) String() string { return k.fingerprint }

// publicKeys splits a keyring. The fingerprints are as RFC 4880 defines them for version 4.
func publicKeys(ring string) (found []publicKey, err error) {
	if ring != "" {
		ring, err = convertKey(ring, false)
	}
	const signature, primary, trust, user, subkey, photo = 2, 6, 12, 13, 14, 17
	start := 0
	for rest := []byte(ring); len(rest) > 0 && err == nil; {
		var tag byte
		var body []byte
		at := len(ring) - len(rest)
		switch tag, body, rest, err = cutPacket(rest); {
		case err != nil:
			return nil, err
		case tag == primary:
			header := binary.BigEndian.AppendUint16([]byte{0x99}, uint16(len(body)))
			found, start = append(found, publicKey{fingerprint: fmt.Sprintf("%X", sha1.Sum(append(header, body...)))}), at
		case !slices.Contains([]byte{signature, trust, user, subkey, photo}, tag):
			return nil, errors.New("the keyring holds more than public keys") // which could hide another
		}
		found[len(found)-1].packets = ring[start : len(ring)-len(rest)]
	}
	return found, err
}

// cutPacket splits off the first OpenPGP packet.
func cutPacket(data []byte) (tag byte, body, rest []byte, err error) {
	var head [6]byte
	copy(head[:], data)
	tag, start, size := head[0]&0x3f, 0, uint32(0)
	switch isNew := head[0]&0xc0 == 0xc0; {
	case head[0]&0xc0 == 0x80 && head[0]&3 != 3:
		width := 1 << (head[0] & 3)
		tag, start, size = tag>>2, 1+width, binary.BigEndian.Uint32(head[1:])>>(32-8*width)
	case isNew && head[1] < 192:
		start, size = 2, uint32(head[1])
	case isNew && head[1] < 224:
		start, size = 3, uint32(head[1]-192)<<8+uint32(head[2])+192
	case isNew && head[1] == 255:
		start, size = 6, binary.BigEndian.Uint32(head[2:])
	}
	if start == 0 || int64(size) > int64(len(data)-start) {
		return 0, nil, nil, errors.New("the key is damaged")
	}
	return tag, data[start : start+int(size)], data[start+int(size):], nil
}
