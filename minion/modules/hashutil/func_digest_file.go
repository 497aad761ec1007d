package hashutil

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type digestFileFunc struct {
	Path     string `arg:"infile,required"`
	Checksum string `arg:"checksum"`
}

func (f *digestFileFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	create := map[string]func() hash.Hash{"md5": md5.New, "sha256": sha256.New, "sha512": sha512.New}[f.Checksum]
	if create == nil {
		return nil, arguments.Invalid("checksum", "%q is not md5, sha256 or sha512", f.Checksum)
	}
	content, err := env.Host.View().Open(f.Path)
	if err != nil {
		return nil, err
	}
	sum := create()
	_, err = content.WriteTo(sum)
	return hex.EncodeToString(sum.Sum(nil)), err
}
