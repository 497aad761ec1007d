package ssh

import (
	"cmp"
	"context"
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
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

const usualPort = 22

// known is the arguments that the ssh_known_hosts functions share.
type known struct {
	Name   string `arg:"name" doc:"The host's name or address."`
	Port   int    `arg:"port" doc:"Its SSH port."`
	User   string `arg:"user" doc:"Whose known hosts they are; by default the system's."`
	Config string `arg:"config" doc:"The file; by default .ssh/known_hosts in the home, or /etc/ssh/ssh_known_hosts."`
}

// hostKey is a line of known_hosts.
type hostKey struct {
	line     *edit.Line
	enc, key string
}

// update hands change the host's name as the file spells it, and its lines.
func (k *known) update(ctx context.Context, env *state.Env, change func(*edit.Text, string, []hostKey) report.Changes) (state.Plan, error) {
	name := strings.ToLower(strings.TrimSpace(k.Name))
	switch err := edit.Word("name", name); {
	case err != nil:
		return state.Plan{}, err
	case strings.ContainsAny(name[:1], "@|"):
		return state.Plan{}, arguments.Invalid("name", "%q is not the name of a host", name)
	case k.Port < 1 || k.Port > 65535:
		return state.Plan{}, arguments.Invalid("port", "%d is not a port", k.Port)
	case k.Port != usualPort:
		name = fmt.Sprintf("[%s]:%d", name, k.Port)
	}
	usual := "/etc/ssh/ssh_known_hosts"
	if k.User != "" {
		usual = ".ssh/known_hosts"
	}
	file, err := locate(ctx, env, k.User, cmp.Or(k.Config, usual))
	if err != nil {
		return state.Plan{}, err
	}
	return file.update(ctx, env, func(text *edit.Text) report.Changes {
		var keys []hostKey
		for _, line := range text.Lines {
			if fields := strings.Fields(line.Text); len(fields) >= 3 && fields[0][0] != '#' && names(fields[0], name) {
				keys = append(keys, hostKey{line, fields[1], fields[2]})
			}
		}
		return change(text, name, keys)
	})
}

// names reports whether the first field of a line names the host itself, and not by a wildcard.
func names(field, name string) bool {
	if parts := strings.Split(field, "|"); len(parts) == 4 && parts[1] == "1" {
		salt, err := base64.StdEncoding.DecodeString(parts[2])
		return err == nil && field == hashed(name, salt)
	}
	field = strings.ToLower(field)
	return field == name || slices.Contains(strings.Split(field, ","), name)
}

func hashed(name string, salt []byte) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return "|1|" + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// hasFingerprint accepts OpenSSH's forms, and Salt's hexadecimal one.
func (k hostKey) hasFingerprint(fingerprint string) bool {
	blob, err := base64.StdEncoding.DecodeString(k.key)
	if err != nil {
		return false
	}
	digits := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(fingerprint), "md5:"), ":", "")
	for _, fresh := range []func() hash.Hash{md5.New, sha1.New, sha256.New224, sha256.New, sha512.New384, sha512.New} {
		digest := fresh()
		digest.Write(blob)
		if digits == hex.EncodeToString(digest.Sum(nil)) {
			return true
		}
	}
	usual := sha256.Sum256(blob)
	return strings.TrimPrefix(fingerprint, "SHA256:") == base64.RawStdEncoding.EncodeToString(usual[:])
}

func forget(keys []hostKey) report.Changes {
	changes := report.Changes{}
	var old []any
	for _, k := range keys {
		k.line.Drop()
		old = append(old, k.enc+" "+k.key)
		changes["old"] = old
	}
	return changes
}

type knownAbsent struct{ known }

func (a *knownAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.update(ctx, env, func(_ *edit.Text, _ string, keys []hostKey) report.Changes { return forget(keys) })
}

type knownPresent struct {
	known
	Key         string `arg:"key" doc:"The host's public key, which replaces another of its type."`
	Enc         string `arg:"enc" doc:"The key's type; by default it is read from the key."`
	Fingerprint string `arg:"fingerprint" doc:"With no key, the fingerprint of one that must be known already."`
	Hash        bool   `arg:"hash_known_hosts" doc:"False writes the host's name in the clear."`
}

func (p *knownPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	want, fingerprint := hostKey{key: strings.TrimSpace(p.Key)}, strings.TrimSpace(p.Fingerprint)
	if want.key == "" {
		return p.verify(ctx, env, fingerprint)
	}
	err := edit.Word("key", want.key)
	if err == nil {
		want.enc, err = keyType("key", p.Enc, want.key)
	}
	if err != nil {
		return state.Plan{}, err
	}
	if fingerprint != "" && !want.hasFingerprint(fingerprint) {
		return state.Plan{}, arguments.Invalid("fingerprint", "it is not the fingerprint of the key")
	}
	return p.update(ctx, env, func(text *edit.Text, name string, keys []hostKey) report.Changes {
		if slices.ContainsFunc(keys, func(k hostKey) bool { return k.key == want.key }) {
			return nil
		}
		changes := forget(slices.DeleteFunc(keys, func(k hostKey) bool { return k.enc != want.enc }))
		changes["new"] = []any{want.enc + " " + want.key}
		// As with ssh-keygen -H, a pattern stays in the clear: its hash would match no host.
		if p.Hash && !strings.ContainsAny(name, "*?!,") {
			salt := make([]byte, sha1.Size)
			rand.Read(salt)
			name = hashed(name, salt)
		}
		text.Append(name + " " + want.enc + " " + want.key)
		return changes
	})
}

// verify succeeds where Salt would not have scanned the host.
func (p *knownPresent) verify(ctx context.Context, env *state.Env, fingerprint string) (state.Plan, error) {
	found := false
	plan, err := p.update(ctx, env, func(_ *edit.Text, _ string, keys []hostKey) report.Changes {
		found = slices.ContainsFunc(keys, func(k hostKey) bool { return k.hasFingerprint(fingerprint) })
		return nil
	})
	if err == nil && !found {
		err = arguments.Unsupported("key", "scanning a host is not supported; give the key that ssh-keyscan prints for %s", p.Name)
	}
	return plan, err
}
