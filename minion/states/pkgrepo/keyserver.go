package pkgrepo

import (
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/value"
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

// received returns the keyring at target, with the keys that it lacks added from the key server.
func (m *managed) received(ctx context.Context, env *state.Env, target string) (string, error) {
	ring, err := env.Host.ReadFile(target)
	if err != nil && !host.IsMissing(err) {
		return "", err
	}
	for _, id := range m.KeyID {
		isWanted := func(fingerprint string) bool { return strings.HasSuffix(fingerprint, id) }
		if known, err := fingerprints(ring); err != nil {
			return "", fmt.Errorf("%s: %w", target, err)
		} else if slices.ContainsFunc(known, isWanted) {
			continue
		}
		address, err := lookupURL(m.KeyServer, id)
		if err != nil {
			return "", err
		}
		key, err := download(ctx, env, address)
		if err != nil {
			return "", err
		}
		// Anyone can upload to a key server, and hkp:// is not even encrypted.
		if sent, err := fingerprints(key); err != nil {
			return "", err
		} else if len(sent) != 1 || !isWanted(sent[0]) {
			return "", state.Invalid("keyid", "the key server sent %q, and not the one key %s", sent, id)
		}
		if key, err = convertKey(key, path.Ext(target) == ".asc"); err != nil {
			return "", err
		}
		ring += key
	}
	return ring, nil
}

// lookupURL reads a key server's name as gpg does.
func lookupURL(server, id string) (string, error) {
	if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
		server = "hkp://" + server
	}
	address, err := url.Parse(server)
	if err != nil || address.Host == "" {
		return "", state.Invalid("keyserver", "keyid needs a key server, such as hkps://keyserver.ubuntu.com")
	}
	if address.Scheme == "hkp" && address.Port() == "" {
		address.Host += ":11371"
	}
	address.Scheme = strings.Replace(address.Scheme, "hkp", "http", 1)
	address.Path, address.RawQuery = "/pks/lookup", "op=get&options=mr&search=0x"+id
	return address.String(), nil
}

// fingerprints lists the primary keys of a keyring, as RFC 4880 defines them for version 4.
func fingerprints(ring string) (found []string, err error) {
	if ring != "" {
		ring, err = convertKey(ring, false)
	}
	const publicKey = 6
	for rest := []byte(ring); len(rest) > 0 && err == nil; {
		var tag byte
		var body []byte
		if tag, body, rest, err = cutPacket(rest); tag == publicKey {
			header := binary.BigEndian.AppendUint16([]byte{0x99}, uint16(len(body)))
			found = append(found, fmt.Sprintf("%X", sha1.Sum(append(header, body...))))
		}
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
