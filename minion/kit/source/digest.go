package source

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

var algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224,
	"sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

type digest struct{ algorithm, hex string }

func (d digest) String() string { return d.algorithm + "=" + d.hex }

// parseDigest reads "sha256=HEX", "sha256:HEX" or bare hex, whose length tells the algorithm.
func parseDigest(text string) (digest, bool) {
	text = strings.ToLower(text)
	at := strings.IndexAny(text, "=:")
	named, digits := strings.TrimSpace(text[:max(at, 0)]), strings.TrimSpace(text[at+1:])
	sum, err := hex.DecodeString(digits)
	for algorithm, newHash := range algorithms {
		if err == nil && (named == "" || named == algorithm) && newHash().Size() == len(sum) {
			return digest{algorithm, digits}, true
		}
	}
	return digest{}, false
}

// of hashes content with the same algorithm.
func (d digest) of(content host.Content) (digest, error) {
	if d.algorithm == "sha256" {
		sum, err := content.SHA256()
		return digest{d.algorithm, sum}, err
	}
	sum := algorithms[d.algorithm]()
	_, err := content.WriteTo(sum)
	return digest{d.algorithm, hex.EncodeToString(sum.Sum(nil))}, err
}

func (d digest) mismatch(url string, got digest) error {
	return fmt.Errorf("%s has the checksum %s, but source_hash is %s", WithoutCredentials(url), got, d)
}

// expectedDigest also reports whether the checksum came from a download that nothing vouches for.
func (s Spec) expectedDigest(ctx context.Context, env *state.Env, url string) (sum digest, unchecked bool, err error) {
	text := strings.TrimSpace(s.Hash)
	if !strings.Contains(text, "/") {
		if sum, ok := parseDigest(text); ok {
			return sum, false, nil
		}
		return digest{}, false, arguments.Invalid("source_hash", "want a checksum such as sha256=HEX, or the URL of a file of checksums")
	}
	found, err := Spec{Source: text, SkipVerify: true, Transfer: Transfer{Insecure: s.Insecure}}.Find(ctx, env)
	if err != nil {
		return digest{}, false, fmt.Errorf("source_hash: %w", err)
	}
	if s.Signed.OfHash.wanted {
		if _, found.Content, err = s.verify(ctx, env, found, s.Signed.OfHash); err != nil {
			return digest{}, false, &arguments.Error{Name: "source_hash_sig", Err: err}
		}
		found.Unchecked = false
	}
	listing, err := found.Content.Read()
	if err != nil {
		return digest{}, false, err
	}
	if strings.Contains(url, "://") {
		url = WithoutCredentials(url)
	}
	if sum, ok := findDigest(listing, s.HashName, url, s.Target); ok {
		return sum, found.Unchecked, nil
	}
	return digest{}, false, arguments.Invalid("source_hash", "%s has no checksum for %s; set source_hash_name", WithoutCredentials(text), cmp.Or(s.HashName, path.Base(url)))
}
