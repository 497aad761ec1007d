package source

import (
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
	return fmt.Errorf("%s has the checksum %s, but source_hash is %s", Redact(url), got, d)
}

func (s Spec) expectedDigest(ctx context.Context, env *state.Env, url string) (digest, error) {
	text := strings.TrimSpace(s.Hash)
	if !strings.Contains(text, "/") {
		if sum, ok := parseDigest(text); ok {
			return sum, nil
		}
		return digest{}, state.Invalid("source_hash", "want a checksum such as sha256=HEX, or the URL of a file of checksums")
	}
	found, err := Spec{Source: text, SkipVerify: true}.Find(ctx, env)
	if err != nil {
		return digest{}, fmt.Errorf("source_hash: %w", err)
	}
	listing, err := found.Content.Read()
	if err != nil {
		return digest{}, err
	}
	name := s.HashName
	if name == "" {
		name, _, _ = strings.Cut(url, "?")
	}
	if sum, ok := findDigest(listing, name); ok {
		return sum, nil
	}
	return digest{}, state.Invalid("source_hash", "%s has no checksum for %s; set source_hash_name", Redact(text), path.Base(name))
}

// findDigest picks a file's checksum from the output of sha256sum or its BSD form, or takes the only one there is.
func findDigest(listing, name string) (digest, bool) {
	var all, sameBase []digest
	for line := range strings.Lines(strings.TrimPrefix(listing, "\ufeff")) {
		var sum digest
		var names []string
		for _, word := range strings.Fields(line) {
			if parsed, ok := parseDigest(word); ok && sum.algorithm == "" {
				sum = parsed
			} else {
				names = append(names, strings.TrimPrefix(strings.Trim(word, "*()="), "./"))
			}
		}
		if sum.algorithm == "" {
			continue
		}
		all = append(all, sum)
		for _, listed := range names {
			if listed == name {
				return sum, true
			} else if path.Base(listed) == path.Base(name) {
				sameBase = append(sameBase, sum)
			}
		}
	}
	if len(sameBase) > 0 {
		return sameBase[0], true
	}
	if len(all) == 1 {
		return all[0], true
	}
	return digest{}, false
}
