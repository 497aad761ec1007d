package pkgrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// armored captures the Base64 of a key, which comes after the headers and before the checksum.
var armored = regexp.MustCompile(`-----BEGIN PGP PUBLIC KEY BLOCK-----\s*\n(?:.*:.*\n)*([\w+/\s]+={0,2}?)\s*(?:=\S{4}\s*)?-----END`)

// keyFile is a keyring as it is to be. The zero value is none.
type keyFile struct{ path, text string }

func (k keyFile) differs(env *state.Env) bool {
	if k.path == "" {
		return false
	}
	text, err := env.Host.ReadFile(k.path)
	return err != nil || text != k.text
}

// saveWithKey proposes the key ahead of the files that need it.
func saveWithKey(env *state.Env, documents []document, key keyFile) (report.Changes, error) {
	var written report.Changes
	if key.path != "" {
		var err error
		written, err = files.Put(env, files.Spec{Path: key.path, Mode: files.Mode(0o644), MakeDirs: true, HideDiff: true}, host.Text(key.text))
		if err != nil {
			return nil, err
		}
	}
	changes, err := save(env, documents)
	if err == nil && len(written) > 0 {
		changes["key"] = key.path
	}
	return changes, err
}

func (m *managed) hasKey() bool { return m.KeyURL+m.KeyText != "" || len(m.KeyID) > 0 }

// aptKey returns the key's file. With no signed-by path the key is trusted for every repository, as apt-key would have it.
func (m *managed) aptKey(ctx context.Context, env *state.Env, wanted entry, changing bool) (key keyFile, err error) {
	switch {
	case m.KeyHash != "" && (m.KeyURL == "" || m.KeyServer != ""):
		return key, arguments.Invalid("key_hash", "it needs key_url, and no keyserver")
	case m.KeyServer != "" && len(m.KeyID) == 0:
		return key, arguments.Invalid("keyserver", "it needs keyid")
	case m.KeyURL != "" && m.KeyText != "":
		return key, arguments.Invalid("key_text", "give key_url or key_text, not both")
	case !m.hasKey():
		return key, nil
	}
	name := sha256.Sum256([]byte(withoutCredentials(wanted.uri) + " " + wanted.suite + " " + m.KeyURL))
	key.path = cmp.Or(wanted.option("signed-by"), fmt.Sprintf("%s/kmaster-%x.gpg", trustedFolder, name[:8]))
	switch {
	case !path.IsAbs(key.path) || strings.Contains(key.path, ","):
		err = errors.New("a key needs one path in the line, as in [signed-by=/etc/apt/keyrings/NAME.gpg]")
	case m.KeyServer != "" || m.KeyURL+m.KeyText == "":
		key.text, err = m.received(ctx, env, key.path)
	case m.KeyURL != "":
		key.text, err = m.keyAt(ctx, env, "key_url", strings.TrimSpace(m.KeyURL), key.path, changing)
	default:
		key.text, err = m.accepted(m.KeyText, key.path)
	}
	return key, err
}

func hasScheme(address string, schemes ...string) bool {
	scheme, _, _ := strings.Cut(address, ":")
	return slices.Contains(schemes, strings.ToLower(scheme))
}

func isOnWeb(address string) bool { return hasScheme(address, "http", "https") }
func isPlain(address string) bool { return hasScheme(address, "http", "ftp") }

func insecure(argument string) error {
	return arguments.Invalid(argument, "the key would come over plain HTTP, where anyone on the way can replace it; "+
		"use https:// with no redirect to http://, give its fingerprint in keyid or its checksum in key_hash, or set allow_insecure_key: True")
}

// keyAt returns what target is to hold of the key at an address. Like Salt, it asks a web server only when the
// repository changes, or also when the file is missing or has other keys. A download with a checksum is cached.
func (m *managed) keyAt(ctx context.Context, env *state.Env, argument, address, target string, changing bool) (string, error) {
	mayBePlain := m.AllowInsecureKey || m.KeyHash != "" || m.KeyID.areChecks()
	switch {
	case isPlain(address) && !mayBePlain:
		return "", insecure(argument)
	case m.KeyHash != "" && (strings.Contains(m.KeyHash, "/") || !isOnWeb(address)):
		return "", arguments.Invalid("key_hash", "want a checksum such as sha256=HEX, of a key that is downloaded")
	}
	if old, err := env.Host.ReadFile(target); err == nil && isOnWeb(address) && !changing && m.KeyHash == "" {
		if keys, err := publicKeys(old); len(m.KeyID) == 0 || (err == nil && m.KeyID.match(keys)) {
			return old, nil
		}
	}
	key, plain, err := download(ctx, env, address, m.KeyHash)
	switch {
	case err != nil && m.KeyHash != "":
		return "", &arguments.Error{Name: "key_hash", Err: err}
	case err != nil:
		return "", err
	case plain && !mayBePlain:
		return "", insecure(argument)
	}
	return m.accepted(key, target)
}

// accepted returns what target is to hold of a key. With keyid that is just the packets that were checked.
func (m *managed) accepted(key, target string) (string, error) {
	if len(m.KeyID) == 0 {
		return convertKey(key, path.Ext(target) == ".asc")
	}
	keys, err := publicKeys(key)
	if err != nil {
		return "", err
	}
	wanted := slices.DeleteFunc(slices.Clone(keys), func(key publicKey) bool { return !m.KeyID.include(key) })
	if !m.KeyID.match(wanted) {
		return "", arguments.Invalid("keyid", "the keys that were found are %v, and not %s", keys, strings.Join(m.KeyID, ", "))
	}
	return keyringText(wanted, target), nil
}

// download also reports whether the text came over plain HTTP with no checksum.
func download(ctx context.Context, env *state.Env, address, hash string) (text string, plain bool, err error) {
	found, err := source.Spec{Source: address, Hash: hash, SkipVerify: hash == ""}.Find(ctx, env)
	if err == nil {
		found, err = found.Fetched(env)
	}
	if err == nil {
		text, err = found.Content.Read()
	}
	if err == nil && found.Unchecked {
		err = found.Discard(env) // a repair of drift would take it from the cache, and not know how it came
	}
	return text, found.Unchecked, err
}

// convertKey returns a key in the form that apt expects of the file's name.
func convertKey(data string, asText bool) (string, error) {
	binary := data
	blocks := armored.FindAllStringSubmatch(data, -1)
	if blocks != nil {
		binary = ""
	}
	for _, block := range blocks {
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[1]), ""))
		if err != nil {
			return "", errors.New("the key's text is damaged")
		}
		binary += string(decoded)
	}
	// The first byte is the tag of a public key packet, in the old format or the new.
	switch {
	case binary == "" || (binary[0]&0xfc != 0x98 && binary[0] != 0xc6):
		return "", errors.New("the key is not an OpenPGP public key")
	case !asText:
		return binary, nil
	case blocks == nil:
		return armor(binary), nil
	}
	return data, nil
}
