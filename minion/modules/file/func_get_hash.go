package file

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

var hashForms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

type getHashFunc struct {
	textPath
	Form string `arg:"form"`
}

func (f *getHashFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := expandHome(ctx, env, f.Path)
	if err != nil {
		return nil, err
	}
	create, known := hashForms[f.Form]
	if !known {
		return nil, fmt.Errorf("%q is not a kind of hash, such as sha256", f.Form)
	}
	content, err := env.Host.View().Open(name)
	if err != nil {
		return nil, err
	}
	sum := create()
	_, err = content.WriteTo(sum)
	return hex.EncodeToString(sum.Sum(nil)), err
}
