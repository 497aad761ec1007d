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
	"strings"

	"kmaster/internal/report"
	"kmaster/minion/files"
	"kmaster/minion/host"
	"kmaster/minion/source"
	"kmaster/minion/state"
)

// armored captures the Base64 of a key, which comes after the headers and before the checksum.
var armored = regexp.MustCompile(`-----BEGIN PGP PUBLIC KEY BLOCK-----\s*\n(?:.*:.*\n)*([\w+/\s]+={0,2}?)\s*(?:=\S{4}\s*)?-----END`)

// putKey proposes the key's file, and adds it to the changes. With no signed-by path the key is trusted for
// every repository, as apt-key would have it.
func (m *managed) putKey(ctx context.Context, env *state.Env, wanted entry, changes report.Changes) error {
	if m.KeyURL == "" && m.KeyText == "" && len(m.KeyID) == 0 {
		return nil
	}
	name := sha256.Sum256([]byte(withoutCredentials(wanted.uri) + " " + wanted.suite + " " + m.KeyURL))
	target := cmp.Or(wanted.option("signed-by"), fmt.Sprintf("/etc/apt/trusted.gpg.d/kmaster-%x.gpg", name[:8]))
	if !path.IsAbs(target) || strings.Contains(target, ",") {
		return errors.New("a key needs one path in the line, as in [signed-by=/etc/apt/keyrings/NAME.gpg]")
	}
	key, err := m.key(ctx, env, target, len(changes) > 0)
	if err != nil {
		return err
	}
	spec := files.Spec{Path: target, Mode: files.Mode(0o644), MakeDirs: true, HideDiff: true}
	written, err := files.Put(env, spec, host.Text(key))
	if len(written) > 0 {
		changes["key"] = target
	}
	return err
}

// key returns what target is to hold. Like Salt, it asks a web server only when the repository changes,
// or also when the file is missing.
func (m *managed) key(ctx context.Context, env *state.Env, target string, changing bool) (key string, err error) {
	switch {
	case len(m.KeyID) > 0 && (m.KeyServer != "" || m.KeyURL+m.KeyText == ""):
		return m.received(ctx, env, target)
	case m.KeyURL != "" && m.KeyText != "":
		return "", state.Invalid("key_text", "give key_url or key_text, not both")
	case strings.HasPrefix(m.KeyURL, "http:") && !m.AllowInsecureKey:
		return "", state.Invalid("key_url", "it starts with http://, and allow_insecure_key is False")
	}
	onWeb := strings.HasPrefix(strings.ToLower(strings.TrimSpace(m.KeyURL)), "http")
	if _, err := env.Host.Stat(target); err == nil && onWeb && !changing {
		return env.Host.ReadFile(target)
	}
	if key = m.KeyText; m.KeyURL != "" {
		if key, err = download(ctx, env, m.KeyURL); err != nil {
			return "", err
		}
	}
	return convertKey(key, path.Ext(target) == ".asc")
}

func download(ctx context.Context, env *state.Env, address string) (string, error) {
	found, err := source.Spec{Source: address, SkipVerify: true}.Find(ctx, env)
	if err != nil {
		return "", err
	}
	return found.Content.Read()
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
		return "", errors.New("the key is binary, so the signed-by path must end with .gpg")
	}
	return data, nil
}
