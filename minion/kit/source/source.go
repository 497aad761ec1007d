// Package source finds the content that a state's source argument names: in the tree, on the host or on a web server.
package source

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Spec is the arguments that name a source.
type Spec struct {
	Source     value.Value `arg:"source" doc:"A salt:// or http(s):// URL or a path on the node, or a list of which the first that exists is used."`
	Hash       string      `arg:"source_hash" doc:"The checksum of the source, or the URL of a file of checksums."`
	HashName   string      `arg:"source_hash_name" doc:"The file name to look for in a file of checksums."`
	SkipVerify bool        `arg:"skip_verify" doc:"Allow a download with no checksum."`

	Transfer
	Signed Signatures // few functions take these arguments
	Target string     // where the content goes: another name to look for in a file of checksums
}

// Found is a source that exists, or a download that has not begun.
type Found struct {
	URL     string
	Content host.Content // a download fails at its end if its checksum is wrong
	Mode    fs.FileMode  // for mode: keep

	// Unchecked is set for a download over plain HTTP that has no checksum, or only one that came the same way.
	Unchecked bool
	// Path is set for a file on the node.
	Path string

	file    *tree.File
	digest  digest // of a download
	request *request
}

// absentError is a source that a list may pass over.
type absentError struct{ error }

func (e absentError) Unwrap() error { return e.error }

// Find returns the first source that exists.
func (s Spec) Find(ctx context.Context, env *state.Env) (Found, error) {
	candidates := arguments.OneOrMany(s.Source)
	var absent []error
	for i, candidate := range candidates {
		spec := s
		if entry, ok := candidate.(*value.Dict); ok && entry.Len() == 1 {
			var hash value.Value
			candidate, hash = entry.At(0)
			if value.Truth(hash) {
				spec.Hash = value.Str(hash)
			}
		}
		url, err := arguments.Scalar(candidate)
		if err != nil {
			return Found{}, &arguments.Error{Name: "source", Err: err}
		}
		if err := spec.checkSigning(); err != nil {
			return Found{}, err
		}
		found, err := spec.find(ctx, env, strings.TrimSpace(url), i < len(candidates)-1)
		if err == nil && s.Signed.OfSource.wanted {
			return s.signed(ctx, env, found)
		}
		if _, passOver := errors.AsType[absentError](err); !passOver {
			return found, err
		}
		absent = append(absent, err)
	}
	if len(absent) == 0 {
		return Found{}, arguments.Invalid("source", "no source is given")
	}
	return Found{}, &arguments.Error{Name: "source", Err: errors.Join(absent...)}
}

func (s Spec) find(ctx context.Context, env *state.Env, url string, hasFallback bool) (Found, error) {
	// A download may take long, or come from this very node. The flush precedes the opening of a local source,
	// whose content is read later.
	if isWebURL(url) || isWebURL(strings.TrimSpace(s.Hash)) {
		if err := env.Host.FlushEarlier(); err != nil {
			return Found{}, err
		}
	}
	scheme, rest, hasScheme := strings.Cut(url, "://")
	switch scheme = strings.ToLower(scheme); {
	case !hasScheme:
		return s.local(ctx, env, url)
	case scheme == "file":
		return s.local(ctx, env, rest)
	case scheme == "salt":
		return s.inTree(ctx, env, url)
	case isWebURL(url):
		return s.remote(ctx, env, url, hasFallback)
	}
	return Found{}, arguments.Unsupported("source", "%s:// is not supported; use salt://, https://, http:// or a path", scheme)
}

func isWebURL(url string) bool {
	scheme, _, hasScheme := strings.Cut(url, "://")
	return hasScheme && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// TreePath returns the path in the tree that a salt:// URL names.
func TreePath(url string) (string, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if !strings.EqualFold(scheme, "salt") {
		return "", arguments.Invalid("source", "%s is not a salt:// URL", WithoutCredentials(url))
	}
	name := strings.TrimPrefix(rest, "|") // Salt's mark for a name that is no URL
	for _, query := range []string{"?saltenv=", "?env="} {
		var environment string
		name, environment, _ = strings.Cut(name, query)
		if environment != "" && environment != "base" {
			return "", arguments.Unsupported("source", "the environment %s in %s is not supported; there is only base", environment, query[1:len(query)-1])
		}
	}
	name = path.Clean(strings.TrimLeft(name, "/"))
	if !fs.ValidPath(name) {
		return "", arguments.Invalid("source", "%s leads out of the tree", url)
	}
	return name, nil
}

func (s Spec) inTree(ctx context.Context, env *state.Env, url string) (Found, error) {
	name, err := TreePath(url)
	if err != nil {
		return Found{}, err
	}
	file, err := env.Renderer.Files().File(name)
	if errors.Is(err, fs.ErrNotExist) {
		// Not wrapped: no package or command can supply a file of the tree.
		return Found{}, absentError{diag.Errorf(diag.MissingSource, "", "%s is not in the tree", url)}
	}
	if err != nil {
		return Found{}, err
	}
	return s.checked(ctx, env, FromTree(file))
}

// FromTree returns a file of the tree as a source.
func FromTree(file tree.File) Found {
	return Found{
		URL: "salt://" + file.Path, Mode: file.Mode, file: &file,
		Content: host.Content{Size: file.Size, Hash: file.Hash, Open: file.Open},
	}
}

func (s Spec) local(ctx context.Context, env *state.Env, name string) (Found, error) {
	info, err := env.Host.Stat(name)
	if host.IsMissing(err) {
		return Found{}, absentError{state.Missing("%s does not exist on the node", name)}
	} else if err != nil {
		return Found{}, &arguments.Error{Name: "source", Err: err}
	}
	env.Quotes(name)
	content, err := env.Host.Open(name)
	if err != nil {
		return Found{}, err
	}
	return s.checked(ctx, env, Found{URL: name, Path: name, Content: content, Mode: info.Mode})
}

// checked compares a source that is at hand with source_hash.
func (s Spec) checked(ctx context.Context, env *state.Env, found Found) (Found, error) {
	if s.Hash == "" || s.SkipVerify {
		return found, nil
	}
	want, _, err := s.expectedDigest(ctx, env, found.URL)
	if err != nil {
		return Found{}, err
	}
	got, err := want.of(found.Content)
	if err == nil && got != want {
		err = want.mismatch(found.URL, got)
	}
	found.Content.Open = verified(found.Content.Open, found.URL, want) // it is read again when it is written
	return found, err
}

// IsDownload reports whether the source is on a web server.
func (f Found) IsDownload() bool { return f.request != nil }

// Matches reports whether existing content is this source's, without downloading it.
func (f Found) Matches(existing host.Content) (bool, error) {
	if f.digest.algorithm == "" {
		return f.Content.Equal(existing)
	}
	got, err := f.digest.of(existing)
	return got == f.digest, err
}

// Checksum returns a download's expected checksum as algorithm=hex, or else the content's SHA-256 in that form.
func (f Found) Checksum() (string, error) {
	if f.digest.algorithm != "" {
		return f.digest.String(), nil
	}
	sum, err := f.Content.SHA256()
	return digest{"sha256", sum}.String(), err
}
