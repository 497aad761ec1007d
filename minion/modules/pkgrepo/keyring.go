package pkgrepo

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// armor writes a keyring as text, with the checksum of RFC 4880.
func armor(ring string) string {
	crc := uint32(0xb704ce)
	for _, b := range []byte(ring) {
		crc ^= uint32(b) << 16
		for range 8 {
			crc <<= 1
			if crc&0x1000000 != 0 {
				crc ^= 0x1864cfb
			}
		}
	}
	lines := []string{"-----BEGIN PGP PUBLIC KEY BLOCK-----", ""}
	for line := range slices.Chunk([]byte(ring), 48) {
		lines = append(lines, base64.StdEncoding.EncodeToString(line))
	}
	sum := base64.StdEncoding.EncodeToString([]byte{byte(crc >> 16), byte(crc >> 8), byte(crc)})
	return strings.Join(append(lines, "="+sum, "-----END PGP PUBLIC KEY BLOCK-----\n"), "\n")
}

// keyringText writes just these keys, in the form that the file's name calls for.
func keyringText(keys []publicKey, file string) string {
	var ring strings.Builder
	for _, key := range keys {
		ring.WriteString(key.packets)
	}
	if path.Ext(file) == ".asc" {
		return armor(ring.String())
	}
	return ring.String()
}

// removeTrustedKeys takes keys out of the keyrings that apt trusts for every repository, as apt-key del does.
func removeTrustedKeys(env *state.Env, ids keyIDs, changes report.Changes) error {
	rings, err := readAll(env.Host.View, trustedFolder, ".gpg", ".asc")
	if err != nil {
		return err
	}
	legacy, err := read(env.Host.View, "/etc/apt/trusted.gpg")
	if err != nil {
		return err
	}
	for _, ring := range append(rings, legacy) {
		keys, unreadable := publicKeys(ring.original)
		kept := slices.DeleteFunc(slices.Clone(keys), ids.include)
		switch {
		case unreadable != nil || len(kept) == len(keys):
			continue
		case len(kept) == 0:
			err = env.Host.Propose(host.Remove{Path: ring.path})
		default:
			_, err = files.Put(env, files.Spec{Path: ring.path, HideDiff: true}, host.Text(keyringText(kept, ring.path)))
		}
		changes["keyid"] = strings.Join(ids, ", ")
		if err != nil {
			return err
		}
	}
	return nil
}
