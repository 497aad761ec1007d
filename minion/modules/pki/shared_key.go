package pki

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type sharedKey struct {
	Name   string `arg:"name" doc:"The absolute path of the private key."`
	Key    string `arg:"key,required" doc:"The key's name under shared_keys in top.sls.yaml."`
	Public string `arg:"public" doc:"An absolute path for the public key, or for both while the key is being rotated."`
	placement
}

func (s *sharedKey) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	path, err := files.Absolute("name", s.Name)
	if s.Public != "" {
		path, s.Public, err = paths(s.Name, "public", s.Public)
	}
	if err != nil {
		return state.Plan{}, err
	}
	w, err := s.writer(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	onDisk, err := w.read(path)
	if err != nil {
		return state.Plan{}, err
	}
	privateText, err := s.privateText(ctx, env, onDisk)
	if err == nil {
		err = w.put("key", path, privateText, private)
	}
	if err == nil && s.Public != "" {
		err = w.put("public", s.Public, s.publicText(env), public)
	}
	return w.plan("Write the shared key "+s.Key, path+" holds the shared key "+s.Key), err
}

// privateText asks the master only if the text on disk is not the other half of the public key.
func (s *sharedKey) privateText(ctx context.Context, env *state.Env, onDisk string) (string, error) {
	entitlement, err := env.Authority.Entitlements().KeyPair(s.Key)
	if err != nil {
		return "", arguments.Invalid("key", "%v", err)
	}
	if key, err := pki.ParseKey(onDisk); err == nil {
		if der, err := x509.MarshalPKIXPublicKey(key.Public()); err == nil && bytes.Equal(der, entitlement.PublicKey) {
			return onDisk, nil
		}
	}
	if env.DryRun {
		return placeholder("the shared key " + s.Key), nil
	}
	key, err := env.Authority.FetchSharedKey(ctx, s.Key)
	if err != nil {
		return "", err
	}
	return pki.EncodeKey(key)
}

func (s *sharedKey) publicText(env *state.Env) string {
	granted := env.Authority.Entitlements().GetSharedKeys()[s.Key]
	if len(granted.GetPublicKey()) == 0 {
		return placeholder("the public half of the new shared key " + s.Key)
	}
	trusted := [][]byte{granted.PublicKey}
	if granted.Trusted != nil {
		trusted = granted.Trusted.Versions
	}
	var text []byte
	for _, der := range trusted {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})...)
	}
	return string(text)
}
